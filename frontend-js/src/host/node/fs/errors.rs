//! The system's errors, as node words them.

use crate::prelude::*;
use rustix::io::Errno;
use std::io;
use std::path::Path;

const KNOWN: &[(Errno, &str, &str)] = &[
    (Errno::ACCESS, "EACCES", "permission denied"),
    (Errno::AGAIN, "EAGAIN", "resource temporarily unavailable"),
    (Errno::BADF, "EBADF", "bad file descriptor"),
    (Errno::BUSY, "EBUSY", "resource busy or locked"),
    (Errno::DQUOT, "EDQUOT", "disk quota exceeded"),
    (Errno::EXIST, "EEXIST", "file already exists"),
    (Errno::FBIG, "EFBIG", "file too large"),
    (Errno::INTR, "EINTR", "interrupted system call"),
    (Errno::INVAL, "EINVAL", "invalid argument"),
    (Errno::IO, "EIO", "i/o error"),
    (Errno::ISDIR, "EISDIR", "illegal operation on a directory"),
    (Errno::LOOP, "ELOOP", "too many symbolic links encountered"),
    (Errno::MFILE, "EMFILE", "too many open files"),
    (Errno::NAMETOOLONG, "ENAMETOOLONG", "name too long"),
    (Errno::NFILE, "ENFILE", "file table overflow"),
    (Errno::NODEV, "ENODEV", "no such device"),
    (Errno::NOENT, "ENOENT", "no such file or directory"),
    (Errno::NOMEM, "ENOMEM", "not enough memory"),
    (Errno::NOSPC, "ENOSPC", "no space left on device"),
    (Errno::NOSYS, "ENOSYS", "function not implemented"),
    (Errno::NOTDIR, "ENOTDIR", "not a directory"),
    (Errno::NOTSUP, "ENOTSUP", "operation not supported on socket"),
    (Errno::NXIO, "ENXIO", "no such device or address"),
    (Errno::OVERFLOW, "EOVERFLOW", "value too large for defined data type"),
    (Errno::PERM, "EPERM", "operation not permitted"),
    (Errno::PIPE, "EPIPE", "broken pipe"),
    (Errno::ROFS, "EROFS", "read-only file system"),
    (Errno::SPIPE, "ESPIPE", "invalid seek"),
    (Errno::TXTBSY, "ETXTBSY", "text file is busy"),
];

/// Throws the failure of a system call.
pub(super) fn checked<T, E: Into<io::Error>>(
    cx: Cx,
    call: &str,
    path: Option<&Path>,
    result: Result<T, E>,
) -> Res<T> {
    result.or_else(|problem| {
        let problem = problem.into();
        let number = Errno::from_io_error(&problem).unwrap_or(Errno::IO);
        let (code, text) = match KNOWN.iter().find(|known| known.0 == number) {
            Some(&(_, code, text)) => (code, text.to_owned()),
            None => ("UNKNOWN", problem.to_string()),
        };
        let place = path.map(|path| format!(" '{}'", path.display())).unwrap_or_default();
        let error = cx.error(ErrorKind::Error, &format!("{code}: {text}, {call}{place}"));
        error.put(cx, "errno", -number.raw_os_error(), Flags::ALL);
        error.put(cx, "code", cx.string(code), Flags::ALL);
        error.put(cx, "syscall", cx.string(call), Flags::ALL);
        if let Some(path) = path {
            error.put(cx, "path", cx.string(&path.to_string_lossy()), Flags::ALL);
        }
        cx.throw(error.into())
    })
}
