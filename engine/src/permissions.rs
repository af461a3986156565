//! What the embedder lets guests do, and which files that reaches.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

use crate::interop::{FailureKind, fail};
use crate::{Env, Source, Thread, Unwind};

/// Something that guests may do only if the embedder grants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Permission {
    /// Read files, and evaluate them.
    Files,
    /// Read environment variables.
    Environment,
    /// Load bitcode and native libraries, which can then do anything that the process can.
    NativeCode,
    /// Create files and change them.
    WriteFiles,
}

impl Permission {
    /// Every permission.
    pub const ALL: &[Permission] = &[
        Permission::Files,
        Permission::Environment,
        Permission::NativeCode,
        Permission::WriteFiles,
    ];
}

/// The permissions of a context.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    everywhere: Vec<Permission>,
    /// Real paths, each with a permission that holds beneath it.
    folders: Vec<(Permission, PathBuf)>,
}

/// How many symbolic links Linux follows in one path.
const MAX_LINKS: usize = 40;

impl Grants {
    /// Grants a permission without limits.
    pub fn allow(&mut self, permission: Permission) {
        self.everywhere.push(permission);
    }

    /// Grants a permission for the files beneath the folder that this path now leads to.
    pub fn allow_in(&mut self, permission: Permission, folder: &Path) {
        if let Ok(folder) = real_path(folder, |_| false) {
            self.folders.push((permission, folder));
        }
    }

    /// Whether the permission holds for any file at all.
    pub fn cover_any(&self, permission: Permission) -> bool {
        self.everywhere.contains(&permission) || self.folders(permission).next().is_some()
    }

    /// Whether the permission holds for the file that a path leads to.
    pub fn cover(&self, permission: Permission, path: &Path) -> bool {
        self.everywhere.contains(&permission) || self.destination(permission, path).is_some()
    }

    /// Whether a path leads to a folder that holds one for which the permission is granted.
    pub fn lie_beneath(&self, permission: Permission, path: &Path) -> bool {
        real_path(path, |_| false)
            .is_ok_and(|real| self.folders(permission).any(|folder| folder.starts_with(&real)))
    }

    fn folders(&self, permission: Permission) -> impl Iterator<Item = &Path> {
        self.folders.iter().filter(move |it| it.0 == permission).map(|it| &*it.1)
    }

    /// The real path, if that is in one of the permission's folders.
    fn destination(&self, permission: Permission, path: &Path) -> Option<PathBuf> {
        self.folders(permission).next()?;
        let is_granted = |real: &Path| self.folders(permission).any(|it| real.starts_with(it));
        real_path(path, is_granted).ok().filter(|real| is_granted(real))
    }
}

/// Where a path leads, without `..` or symbolic links, whether or not anything is there.
///
/// `..` cannot leave what is not a folder, so there the result is one that fails to open. That
/// holds only for what `is_visible`, lest a path tell what exists elsewhere.
fn real_path(path: &Path, is_visible: impl Fn(&Path) -> bool) -> io::Result<PathBuf> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), std::path::absolute(path)?, 0);
    'path: loop {
        let mut components = rest.components();
        while let Some(component) = components.next() {
            match component {
                Component::ParentDir if is_visible(&real) && !real.is_dir() => {
                    return Ok(real.join(component));
                }
                Component::ParentDir => _ = real.pop(),
                Component::CurDir => {}
                _ => real.push(component),
            }
            if let Ok(target) = real.read_link() {
                links += 1;
                if links > MAX_LINKS {
                    return Ok(real);
                }
                real.pop();
                rest = target.join(components.as_path());
                continue 'path;
            }
        }
        return Ok(real);
    }
}

fn deny(thread: &Thread, permission: Permission, action: &str, place: &str) -> Unwind {
    let message =
        format!("cannot {action}: the embedder has not granted Permission::{permission:?}{place}");
    fail(thread, FailureKind::Denied, message)
}

/// Whether a symbolic link at the end of a path stands for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    /// It stands for what it leads to.
    Follow,
    /// It does.
    Keep,
}

/// An entry of a folder, for system calls such as `unlinkat`.
#[derive(Debug)]
pub struct Entry(Option<OwnedFd>, PathBuf);

impl Entry {
    /// What its name is relative to.
    pub fn folder(&self) -> BorrowedFd<'_> {
        self.0.as_ref().map_or(CWD, AsFd::as_fd)
    }

    /// Its name.
    pub fn name(&self) -> &Path {
        &self.1
    }
}

impl Env {
    /// Whether the embedder has granted this, and not only for some folders.
    pub fn permits(&self, permission: Permission) -> bool {
        self.grants().everywhere.contains(&permission)
    }

    /// Throws unless the embedder [`permits`](Self::permits) this. The `action` is as in "cannot
    /// `read a.txt`".
    pub fn require(
        &self,
        thread: &Thread,
        permission: Permission,
        action: &str,
    ) -> Result<(), Unwind> {
        self.has_native_code.update(|has| has || permission == Permission::NativeCode);
        if self.permits(permission) { Ok(()) } else { Err(deny(thread, permission, action, "")) }
    }

    /// Throws unless the embedder has granted this for the file that a path leads to.
    pub fn require_for(
        &self,
        thread: &Thread,
        permission: Permission,
        path: &Path,
    ) -> Result<(), Unwind> {
        match self.grants().cover(permission, path) {
            true => Ok(()),
            false => Err(self.deny_file(thread, permission, path)),
        }
    }

    fn deny_file(&self, thread: &Thread, permission: Permission, path: &Path) -> Unwind {
        let verb = if permission == Permission::WriteFiles { "write" } else { "read" };
        let place = if self.grants().cover_any(permission) { " for that folder" } else { "" };
        deny(thread, permission, &format!("{verb} {}", path.display()), place)
    }

    /// Opens a file for a guest, with the `flags` and `mode` of `open(2)`. It throws if the guest
    /// lacks a permission that those flags need; the inner error is the system's.
    pub fn open(
        &self,
        thread: &Thread,
        path: &Path,
        flags: u32,
        mode: u32,
    ) -> Result<io::Result<File>, Unwind> {
        let flags = OFlags::from_bits_retain(flags) | OFlags::CLOEXEC;
        let creates = flags.contains(OFlags::CREATE) || flags.contains(OFlags::TMPFILE);
        let mode = Mode::from_bits_truncate(if creates { mode } else { 0 });
        let reads = flags & OFlags::ACCMODE != OFlags::WRONLY;
        let writes = creates || flags.intersects(OFlags::ACCMODE | OFlags::TRUNC);
        let mut limited = None;
        for (permission, needed) in [(Permission::Files, reads), (Permission::WriteFiles, writes)] {
            if needed && !self.permits(permission) {
                let real = self.grants().destination(permission, path);
                let agrees = |real: &PathBuf| limited.as_ref().is_none_or(|first| first == real);
                let real = real.filter(agrees);
                limited = Some(real.ok_or_else(|| self.deny_file(thread, permission, path))?);
            }
        }
        let opened = match limited {
            None => rustix::fs::open(path, flags, mode),
            Some(mut real) => {
                let refuses_link = flags.contains(OFlags::NOFOLLOW)
                    || flags.contains(OFlags::CREATE | OFlags::EXCL);
                let text = path.as_os_str().as_encoded_bytes();
                if text.ends_with(b"/") || text.ends_with(b"/.") {
                    real.push("");
                } else if refuses_link && path.is_symlink() {
                    let code =
                        if flags.contains(OFlags::EXCL) { libc::EEXIST } else { libc::ELOOP };
                    return Ok(Err(io::Error::from_raw_os_error(code)));
                }
                // A link that has appeared since the check is not followed.
                rustix::fs::openat2(CWD, &real, flags, mode, ResolveFlags::NO_SYMLINKS)
            }
        };
        Ok(opened.map(File::from).map_err(io::Error::from))
    }

    /// Finds an entry for a guest, whether or not it exists. It throws as [`open`](Self::open) does.
    pub fn entry(
        &self,
        thread: &Thread,
        path: &Path,
        permission: Permission,
        links: Links,
    ) -> Result<io::Result<Entry>, Unwind> {
        if self.permits(permission) {
            return Ok(Ok(Entry(None, path.into())));
        }
        let text = path.as_os_str().as_encoded_bytes();
        let is_last_kept = links == Links::Keep && !text.ends_with(b"/") && !text.ends_with(b"/.");
        let is_granted =
            |real: &Path| self.grants().folders(permission).any(|it| real.starts_with(it));
        let real = match path.parent().zip(path.file_name()).filter(|_| is_last_kept) {
            Some((folder, name)) => {
                real_path(&Path::new(".").join(folder), is_granted).ok().map(|it| it.join(name))
            }
            None => self.grants().destination(permission, path),
        };
        let real = real
            .filter(|real| is_granted(real))
            .ok_or_else(|| self.deny_file(thread, permission, path))?;
        let (folder, name) = real.parent().zip(real.file_name()).unwrap_or((&real, ".".as_ref()));
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let opened =
            rustix::fs::openat2(CWD, folder, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        Ok(opened.map(|folder| Entry(Some(folder), name.into())).map_err(io::Error::from))
    }

    /// Reads a source for a guest, which needs [`Permission::Files`] for it.
    pub fn read_for_guest(&self, thread: &Thread, path: &Path) -> Result<Source, Unwind> {
        let read = |file: File| {
            let mut bytes = Vec::new();
            while (&file).take(1 << 20).read_to_end(&mut bytes)? > 0 {
                // The vector moves as it grows.
                crate::checkpoint_for(2 * bytes.len());
            }
            Ok(bytes)
        };
        match self.open(thread, path, OFlags::RDONLY.bits(), 0)?.and_then(read) {
            Ok(bytes) => Ok(Source::of_file(path, bytes)),
            Err(error) => Err(crate::env::unreadable(thread, path, &error)),
        }
    }
}
