//! The protocol's messages and their framing.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::{Value as Json, json};

const LONGEST_HEADER: u64 = 1 << 10;
const LONGEST_MESSAGE: u64 = 16 << 20;

pub(super) struct Request {
    seq: Json,
    pub command: String,
    pub arguments: Json,
}

impl Request {
    /// The next request, or `None` when the client has gone.
    pub fn read(input: &mut impl BufRead) -> io::Result<Option<Request>> {
        let mut length = None;
        loop {
            let mut header = String::new();
            if input.take(LONGEST_HEADER).read_line(&mut header)? == 0 {
                return Ok(None);
            }
            match header.split_once(':') {
                Some(("Content-Length", value)) => length = value.trim().parse().ok(),
                Some(_) => {}
                None => break,
            }
        }
        let Some(length @ ..=LONGEST_MESSAGE) = length else {
            return Err(io::Error::other("a message needs a Content-Length of at most 16 MB"));
        };
        let mut message: Json = serde_json::from_reader(input.take(length))?;
        let command = message["command"]
            .as_str()
            .ok_or_else(|| io::Error::other("a request needs a command"))?
            .into();
        Ok(Some(Request {
            command,
            seq: message["seq"].take(),
            arguments: message["arguments"].take(),
        }))
    }
}

pub(super) struct Wire {
    /// The stream, and the number of the last message.
    output: Mutex<(File, u64)>,
    /// The numbers that the client gives to the first line and the first column.
    pub first: [AtomicU32; 2],
}

impl Wire {
    pub fn new(output: File) -> Wire {
        Wire { output: Mutex::new((output, 0)), first: [1.into(), 1.into()] }
    }

    /// A line and a column from 1, as the client counts them.
    pub fn place(&self, line: u32, column: u32) -> [u32; 2] {
        [
            line.max(1) - 1 + self.first[0].load(Relaxed),
            column.max(1) - 1 + self.first[1].load(Relaxed),
        ]
    }

    pub fn event(&self, name: &str, body: Json) {
        self.send(json!({ "type": "event", "event": name, "body": body }));
    }

    pub fn respond(&self, request: &Request, outcome: Result<Json, String>) {
        let mut response = json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": outcome.is_ok(),
        });
        match outcome {
            Ok(body) => response["body"] = body,
            Err(message) => response["message"] = message.into(),
        }
        self.send(response);
    }

    fn send(&self, mut message: Json) {
        let (stream, seq) = &mut *self.output.lock();
        *seq += 1;
        message["seq"] = (*seq).into();
        let text = message.to_string();
        // If the client has gone, the reader of requests ends the process.
        _ = stream.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
    }
}
