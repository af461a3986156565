//! A main program, as a pause sees it.

use super::references::shown;
use crate::objects::saving;
use crate::objects::sequel::SEQUELS;
use crate::prelude::*;
use perigord_engine::dynamic_program::Dynamic;
use perigord_engine::snapshot::Variables;
use perigord_engine::{Waiting, WaitingFrame};

pub(super) struct Program;

impl Dynamic for Program {
    fn can_stop(&self, thread: &Thread) -> bool {
        Cx::of(thread).can_stop()
    }

    fn finish_native(&self, thread: &Thread, name: &str, values: &[Value], outcome: Res) -> Res {
        let sequel =
            SEQUELS.iter().find(|it| it.name == name).expect("a sequel has given the name");
        (sequel.run)(Cx::of(thread), values, outcome)
    }

    fn save(&self, thread: &Thread, calls: &[Waiting]) -> Result<Vec<u8>, String> {
        saving::save(Cx::of(thread), calls)
    }

    fn variables(&self, thread: &Thread, frame: &WaitingFrame) -> Variables {
        shown(saving::variables_of(Cx::of(thread), frame))
    }
}
