//! A profile in the Firefox Profiler's own format, with a category for each tier.

use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use fxprof_processed_profile::{
    self as firefox, CategoryColor, CpuDelta, Frame, FrameFlags, FrameInfo, Timestamp,
};

use super::{PERIOD, Profile, Tier};

pub(super) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let at = |time: Duration| Timestamp::from_nanos_since_reference(time.as_nanos() as u64);
    let mut written = firefox::Profile::new("Perigord", SystemTime::now().into(), PERIOD.into());
    let process = written.add_process("perigord", std::process::id(), at(Duration::ZERO));
    let thread = written.add_thread(process, std::process::id(), at(Duration::ZERO), true);
    let colours = [
        CategoryColor::Orange,
        CategoryColor::Green,
        CategoryColor::LightBlue,
        CategoryColor::Purple,
    ];
    let categories =
        Tier::ALL.map(|tier| written.add_category(&tier.to_string(), colours[tier as usize]));

    let mut stacks = Vec::new();
    for (stack, _) in profile.stacks() {
        let frames = stack.iter().map(|place| FrameInfo {
            frame: Frame::Label(
                written.intern_string(format!("{} {}", place.function, place.file).trim_end()),
            ),
            category_pair: categories[place.tier as usize].into(),
            flags: FrameFlags::empty(),
        });
        let frames: Vec<_> = frames.collect();
        stacks.push(written.intern_stack_frames(thread, frames.into_iter()));
    }
    let mut time = Duration::ZERO;
    for &(stack, weight) in &profile.samples {
        let spent = PERIOD * weight as u32;
        time += spent;
        written.add_sample(thread, at(time), stacks[stack], CpuDelta::from(spent), weight as i32);
    }
    Ok(serde_json::to_writer(out, &written)?)
}
