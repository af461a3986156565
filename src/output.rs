//! Output that the host keeps.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A stream that keeps what is written to it. Clones share it.
///
/// ```
/// let output = perigord::Captured::default();
/// let context = perigord::Engine::new().context_builder().stdout(output.clone()).build();
/// context.eval("simplic", "void greet() { print(42); }")?.invoke("greet", ())?;
/// assert_eq!(output.take(), "42\n");
/// # Ok::<(), perigord::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Captured(Arc<Mutex<Vec<u8>>>);

impl Captured {
    /// The text written since the last call.
    pub fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.bytes())).into_owned()
    }

    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
