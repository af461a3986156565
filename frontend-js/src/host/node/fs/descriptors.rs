//! Open files. A script reaches only those that it has opened, and its context's three streams.

use crate::host::globals::arguments;
use crate::host::globals::system_errors::checked;
use crate::prelude::*;
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

#[derive(Clone)]
pub(crate) enum Descriptor {
    Input,
    Output,
    Errors,
    File(Rc<File>),
}

struct Table(RefCell<FxHashMap<i32, Descriptor>>);

heap_type!(Table, "open files", []);

static TABLE: CacheId = CacheId::shared();

saved!(Table, "open files");
saved_state!("open files", TABLE);

/// Which of the three streams are open.
impl Saved for Table {
    fn write(&self, out: &mut Saver) -> Saving {
        let open = self.0.borrow();
        let files = open.iter().filter_map(|(number, it)| match it {
            Descriptor::File(file) => Some((number, file.as_raw_fd())),
            _ => None,
        });
        match files.min().map(|it| (it.0, std::fs::read_link(format!("/proc/self/fd/{}", it.1)))) {
            Some((_, Ok(path))) => Err(format!("it has the file {} open", path.display())),
            Some((number, _)) => Err(format!("it has a file open, as descriptor {number}")),
            None => [0, 1, 2].map(|number| open.contains_key(&number)).save(out),
        }
    }

    fn make(input: &mut Loader) -> Loading {
        let (are_open, table) = (input.take::<[bool; 3]>()?, table(input.cx));
        table.0.borrow_mut().retain(|&number, _| are_open.get(number as usize) != Some(&false));
        Ok(table.into())
    }
}

fn table(cx: Cx) -> Gc<Table> {
    cx.cached_cell(&TABLE, || {
        let streams = [Descriptor::Input, Descriptor::Output, Descriptor::Errors];
        cx.alloc(Table(RefCell::new((0..).zip(streams).collect())))
    })
}

fn number(cx: Cx, value: Value) -> Res<i32> {
    Ok(arguments::integer(cx, value, "fd", 0..=i32::MAX.into())? as i32)
}

/// A context may hold half of the files that the process may, so that its host still has some.
pub(super) fn require_room(cx: Cx, path: &Path) -> Res<()> {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 2;
    let has_room = (table(cx).0.borrow().len() as u64) < limit;
    checked(cx, "open", Some(path), if has_room { Ok(()) } else { Err(Errno::MFILE) })
}

/// Keeps a file open until the script closes it or its context ends, and gives its number.
pub(super) fn keep(cx: Cx, file: File) -> Value {
    let number = file.as_raw_fd();
    table(cx).0.borrow_mut().insert(number, Descriptor::File(Rc::new(file)));
    number.into()
}

/// Closes the files that scripts have left open.
pub(crate) fn close_all(cx: Cx) {
    if let Some(table) = cx.peek_cached(&TABLE).and_then(Value::cast::<Table>) {
        table.0.take();
    }
}

pub(super) fn close(cx: Cx, args: &Args) -> Res {
    let number = number(cx, args.at(0))?;
    let closed = table(cx).0.borrow_mut().remove(&number);
    checked(cx, "close", None, closed.ok_or(Errno::BADF)).map(|_| Value::UNDEFINED)
}

impl Descriptor {
    /// The one with this number, which is wanted for this system call.
    pub fn of(cx: Cx, value: Value, call: &str) -> Res<Descriptor> {
        let number = number(cx, value)?;
        let known = table(cx).0.borrow().get(&number).cloned();
        checked(cx, call, None, known.ok_or(Errno::BADF))
    }

    pub fn read(&self, cx: Cx, buffer: &mut [u8], position: Option<u64>) -> Res<usize> {
        let env = Env::of(cx.thread);
        uninterrupted(cx, "read", || match (self, position) {
            (Descriptor::File(file), Some(position)) => file.read_at(buffer, position),
            (Descriptor::File(file), None) => (&**file).read(buffer),
            (_, Some(_)) => Err(Errno::SPIPE.into()),
            (Descriptor::Input, None) => env.read_in(buffer),
            _ => Err(Errno::BADF.into()),
        })
    }

    pub fn write(&self, cx: Cx, bytes: &[u8], position: Option<u64>) -> Res<usize> {
        let env = Env::of(cx.thread);
        if let Descriptor::File(_) = self {
            // The file may be where standard output goes.
            env.flush();
        }
        let stream = |write: fn(&Env, &[u8])| {
            write(env, bytes);
            Ok(bytes.len())
        };
        uninterrupted(cx, "write", || match (self, position) {
            (Descriptor::File(file), Some(position)) => file.write_at(bytes, position),
            (Descriptor::File(file), None) => (&**file).write(bytes),
            (_, Some(_)) => Err(Errno::SPIPE.into()),
            (Descriptor::Output, None) => stream(Env::write_out),
            (Descriptor::Errors, None) => stream(Env::write_err),
            (Descriptor::Input, None) => Err(Errno::BADF.into()),
        })
    }

    pub fn read_to_end(&self, cx: Cx) -> Res<Vec<u8>> {
        const CHUNK: usize = 1 << 16;
        let check_size = |size: usize| {
            if size > i32::MAX as usize {
                let message = format!("File size ({size}) is greater than 2 GiB");
                return cx.throw_coded(ErrorKind::Range, "ERR_FS_FILE_TOO_LARGE", message);
            }
            Env::of(cx.thread).check_allocation(cx.thread, size).map(|()| size)
        };
        let expected = match self {
            Descriptor::File(file) => checked(cx, "fstat", None, file.metadata())?.len() as usize,
            _ => 0,
        };
        let (mut bytes, mut chunk) = (Vec::with_capacity(check_size(expected)?), vec![0; CHUNK]);
        loop {
            match self.read(cx, &mut chunk, None)? {
                0 => return Ok(bytes),
                count => bytes.extend_from_slice(&chunk[..count]),
            }
            check_size(bytes.len())?;
        }
    }

    pub fn write_all(&self, cx: Cx, mut bytes: &[u8]) -> Res<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.write(cx, bytes, None)?..];
        }
        Ok(())
    }

    pub fn sync(&self, cx: Cx) -> Res<()> {
        checked(cx, "fsync", None, self.file(cx, "fsync")?.sync_all())
    }

    /// Its file, for a system call that a standard stream cannot take.
    pub fn file(&self, cx: Cx, call: &str) -> Res<Rc<File>> {
        checked(
            cx,
            call,
            None,
            if let Descriptor::File(file) = self { Ok(file.clone()) } else { Err(Errno::INVAL) },
        )
    }
}

fn uninterrupted(cx: Cx, call: &str, mut attempt: impl FnMut() -> io::Result<usize>) -> Res<usize> {
    loop {
        cx.safepoint()?;
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return checked(cx, call, None, result),
        }
    }
}
