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
    (Errno::NOTEMPTY, "ENOTEMPTY", "directory not empty"),
    (Errno::NOTSUP, "ENOTSUP", "operation not supported on socket"),
    (Errno::NXIO, "ENXIO", "no such device or address"),
    (Errno::OVERFLOW, "EOVERFLOW", "value too large for defined data type"),
    (Errno::PERM, "EPERM", "operation not permitted"),
    (Errno::PIPE, "EPIPE", "broken pipe"),
    (Errno::ROFS, "EROFS", "read-only file system"),
    (Errno::SPIPE, "ESPIPE", "invalid seek"),
    (Errno::TXTBSY, "ETXTBSY", "text file is busy"),
    (Errno::XDEV, "EXDEV", "cross-device link not permitted"),
];

/// Throws the failure of a system call.
pub(crate) fn checked<T, E: Into<io::Error>>(
    cx: Cx,
    call: &str,
    path: Option<&Path>,
    result: Result<T, E>,
) -> Res<T> {
    checked_for(cx, call, path.as_slice(), result)
}

/// The same, for one from a path to another.
pub(crate) fn checked_for_two<T, E: Into<io::Error>>(
    cx: Cx,
    call: &str,
    paths: [&Path; 2],
    result: Result<T, E>,
) -> Res<T> {
    checked_for(cx, call, &paths, result)
}

/// An object of the errors' numbers, by their codes.
pub(crate) fn numbers(cx: Cx, _: &Args) -> Res {
    let numbers =
        Vec::from_iter(KNOWN.iter().map(|(number, code, _)| (*code, number.raw_os_error().into())));
    Ok(crate::builtins::support::record(cx, &numbers).into())
}

fn checked_for<T, E: Into<io::Error>>(
    cx: Cx,
    call: &str,
    paths: &[&Path],
    result: Result<T, E>,
) -> Res<T> {
    result.or_else(|problem| {
        let problem = problem.into();
        let number = Errno::from_io_error(&problem).unwrap_or(Errno::IO);
        let (code, text) = match KNOWN.iter().find(|known| known.0 == number) {
            Some(&(_, code, text)) => (code, text.to_owned()),
            None => ("UNKNOWN", problem.to_string()),
        };
        let place =
            Vec::from_iter(paths.iter().map(|path| format!(" '{}'", path.display()))).join(" ->");
        let error = cx.error(ErrorKind::Error, &format!("{code}: {text}, {call}{place}"));
        error.put(cx, "errno", -number.raw_os_error(), Flags::ALL);
        error.put(cx, "code", cx.string(code), Flags::ALL);
        error.put(cx, "syscall", cx.string(call), Flags::ALL);
        for (name, path) in ["path", "dest"].into_iter().zip(paths) {
            error.put(cx, name, cx.string(&path.to_string_lossy()), Flags::ALL);
        }
        cx.throw(error.into())
    })
}
