//! Where compilers write: the user's cache, or a scratch folder if that is off, read-only or full.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once};

use perigord_engine::cache::{Cache, Folder};
use tempfile::TempDir;

use crate::basics::locked;

static IS_FORGONE: AtomicBool = AtomicBool::new(false);
/// With the process that made it.
static SCRATCH: Mutex<Option<(TempDir, u32)>> = Mutex::new(None);

/// Has this process compile each source file anew, and keep nothing of that.
pub fn forgo_cache() {
    IS_FORGONE.store(true, Relaxed);
}

pub(super) fn cache() -> Option<Folder> {
    (!IS_FORGONE.load(Relaxed)).then(|| Cache::of_user().open_if_usable())?
}

/// A folder that can be written to.
pub(super) fn writable() -> Result<Folder, String> {
    static REMOVAL: Once = Once::new();
    if let Some(cache) = cache().filter(|cache| cache.has_room(0)) {
        return Ok(cache);
    }
    let mut scratch = locked(&SCRATCH);
    let (folder, _) = match &mut *scratch {
        Some(made) => made,
        none => {
            let made = tempfile::Builder::new()
                .prefix("perigord")
                .permissions(Permissions::from_mode(0o700))
                .tempdir();
            let made =
                made.map_err(|error| format!("there is no folder to compile in: {error}"))?;
            REMOVAL.call_once(|| crate::native::at_exit(remove_scratch));
            none.insert((made, std::process::id()))
        }
    };
    Cache::new(folder.path()).with_limit(u64::MAX).open()
}

/// Removes the scratch folder. What was made there must have been loaded.
pub(crate) fn remove_scratch() {
    locked(&SCRATCH).take_if(|(_, process)| *process == std::process::id());
}
