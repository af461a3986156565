//! A program whose frames have been taken for a pause, whatever its language.

use std::io::{self, Write};

use perigord_ast::tier::record;

use super::{Movable, Writer};
use crate::{Location, PausePoint, PausedFrame, Thread, Value};

/// Values by their names in a source. The collector does not see them here.
pub type Variables = Vec<(String, Value)>;

/// A frame in the terms of its source.
#[allow(missing_docs)]
pub struct FrameView {
    pub function: String,
    pub location: Location,
    pub variables: Variables,
}

pub(crate) trait Stopped {
    fn write(&self, thread: &Thread, language: &str, out: &mut dyn Write) -> io::Result<()>;

    /// Those that a stack trace would locate, innermost first.
    fn frames(&self, thread: &Thread) -> Vec<FrameView>;
}

/// The frames of a language whose values are plain numbers.
pub(super) struct Frames<'a> {
    pub program: &'a dyn Movable,
    pub frames: &'a [PausedFrame],
}

impl Stopped for Frames<'_> {
    fn write(&self, thread: &Thread, language: &str, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = Writer::start(out, language)?;
        self.program.save(thread, self.frames, &mut writer)?;
        writer.finish()
    }

    fn frames(&self, thread: &Thread) -> Vec<FrameView> {
        let mut views = Vec::new();
        for (index, frame) in self.frames.iter().enumerate().rev() {
            let tree = self.program.function(frame.function).and_then(|it| record(&it).tree());
            let Some(tree) = tree.filter(|tree| !tree.hidden) else { continue };
            let position = match frame.point {
                PausePoint::Loop(position) | PausePoint::Call(position) => position,
                _ => tree.position,
            };
            let first = views.len();
            for location in tree.source_map.iter().flat_map(|map| map.locate(position)) {
                let function = location.function.as_ref().unwrap_or(&tree.name).to_string();
                views.push(FrameView { function, location, variables: Variables::new() });
            }
            // The others are calls that the guest's own compiler has inlined.
            if let Some(own) = views[first..].last_mut() {
                own.variables = self.program.variables(thread, self.frames, index);
            }
        }
        views
    }
}
