//! Vectors of 256 bits, which Cranelift has taken for those of 128.
//!
//! Each instruction on one becomes its longer form. The allocator's own moves are not marked, so the
//! high halves are followed back from their readers: a move that carries one is made wide too, and
//! anything else that would lose one spoils the code.

use iced_x86::{
    Code, CpuidFeature, Decoder, DecoderOptions, Encoder, EncodingKind, Instruction, Mnemonic,
    OpKind, Register,
};

use super::listing::{Line, Listing, Set, VECTORS, bit};

/// Whether its longer form does to each half what it does to a vector.
fn works_on_each_half(it: &Instruction) -> bool {
    use Mnemonic::*;
    #[rustfmt::skip]
    let is_listed = matches!(
        it.mnemonic(),
        Vmovups | Vmovupd | Vmovdqu | Vpmovmskb | Vcvtdq2ps | Vcvttps2dq | Vcvtps2dq
            | Vaddps | Vaddpd | Vsubps | Vsubpd | Vmulps | Vmulpd | Vdivps | Vdivpd | Vsqrtps | Vsqrtpd
            | Vminps | Vminpd | Vmaxps | Vmaxpd | Vcmpps | Vcmppd | Vroundps | Vroundpd
            | Vandps | Vandpd | Vandnps | Vandnpd | Vorps | Vorpd | Vxorps | Vxorpd
            | Vpand | Vpandn | Vpor | Vpxor | Vblendvps | Vblendvpd | Vpblendvb | Vpblendw
            | Vpaddb | Vpaddw | Vpaddd | Vpaddq | Vpaddsb | Vpaddsw | Vpaddusb | Vpaddusw
            | Vpsubb | Vpsubw | Vpsubd | Vpsubq | Vpsubsb | Vpsubsw | Vpsubusb | Vpsubusw
            | Vpmullw | Vpmulld | Vpmulhw | Vpmulhuw | Vpmulhrsw | Vpmuldq | Vpmuludq
            | Vpmaddwd | Vpmaddubsw | Vpsadbw | Vpavgb | Vpavgw | Vpabsb | Vpabsw | Vpabsd
            | Vpminsb | Vpminsw | Vpminsd | Vpminub | Vpminuw | Vpminud
            | Vpmaxsb | Vpmaxsw | Vpmaxsd | Vpmaxub | Vpmaxuw | Vpmaxud
            | Vpcmpeqb | Vpcmpeqw | Vpcmpeqd | Vpcmpeqq | Vpcmpgtb | Vpcmpgtw | Vpcmpgtd | Vpcmpgtq
            | Vpsllw | Vpslld | Vpsllq | Vpsrlw | Vpsrld | Vpsrlq | Vpsraw | Vpsrad
            | Vpsllvd | Vpsllvq | Vpsrlvd | Vpsrlvq | Vpsravd
            | Vpacksswb | Vpackssdw | Vpackuswb | Vpackusdw | Vpalignr | Vshufps
            | Vpshufb | Vpshufd | Vpshuflw | Vpshufhw | Vunpcklps | Vunpckhps
            | Vpunpcklbw | Vpunpcklwd | Vpunpckldq | Vpunpcklqdq
            | Vpunpckhbw | Vpunpckhwd | Vpunpckhdq | Vpunpckhqdq
    );
    it.encoding() == EncodingKind::VEX && (is_listed || is_fused_sum(it))
}

/// Of AVX's instructions, only these read their first operand.
pub(super) fn is_fused_sum(it: &Instruction) -> bool {
    it.cpuid_features().contains(&CpuidFeature::FMA)
}

fn registers(it: &Instruction) -> impl Iterator<Item = (u32, Register)> {
    (0..it.op_count())
        .filter(|&at| it.op_kind(at) == OpKind::Register)
        .map(|at| (at, it.op_register(at)))
}

/// Makes an instruction that was made for a wide node wide, if it is on vectors and is not the allocator's.
pub(super) fn double(it: &mut Instruction) -> Option<()> {
    let is_in_memory = it.op_kinds().any(|it| it == OpKind::Memory);
    let is_in_frame = is_in_memory && it.memory_base() == Register::RSP;
    let is_spill = is_in_frame
        && it.op_count() == 2
        && matches!(
            it.mnemonic(),
            Mnemonic::Movdqu | Mnemonic::Movups | Mnemonic::Vmovdqu | Mnemonic::Vmovups
        );
    if is_spill
        || it.code() == Code::Movaps_xmm_xmmm128 && !is_in_memory
        || !registers(it).any(|it| it.1.is_xmm())
    {
        return Some(());
    }
    (works_on_each_half(it) && !is_in_frame).then_some(())?;
    let mut encoder = Encoder::new(64);
    encoder.encode(it, 0).ok()?;
    let mut bytes = encoder.take_buffer();
    // The bit for the length is in the last byte of the prefix.
    let last = if bytes[0] == 0xc5 { 1 } else { 2 };
    bytes[last] |= 4;
    *it = Decoder::with_ip(64, &bytes, 0, DecoderOptions::NONE).decode();
    (!it.is_invalid()).then_some(())
}

fn is_wide(line: &Line) -> bool {
    registers(&line.it).any(|it| it.1.is_ymm())
}

/// Goes back past a line with the registers whose high halves are needed. `None` if it loses one.
fn pass_back(line: &Line, needed: Set) -> Option<Set> {
    let (it, written) = (&line.it, line.writes & needed);
    if line.is_call() {
        return (needed == 0).then_some(0);
    } else if let (Mnemonic::Movaps, Some(from)) = (it.mnemonic(), line.register(1)) {
        return Some(if written == 0 { needed } else { needed & !written | bit(from) });
    }
    let ignores_operands = line.register(1) == line.register(2)
        && matches!(
            it.mnemonic(),
            Mnemonic::Vpcmpeqb | Mnemonic::Vpcmpeqw | Mnemonic::Vpcmpeqd | Mnemonic::Vpcmpeqq
        )
        || it.mnemonic() == Mnemonic::Vinserti128;
    let read =
        registers(it).filter(|&(at, register)| register.is_ymm() && (at > 0 || is_fused_sum(it)));
    let read =
        read.fold(0, |set, it| set | bit(it.1)) & if ignores_operands { 0 } else { line.reads };
    (written == 0 || line.register(0)?.is_ymm()).then_some(needed & !written | read)
}

/// `None` if the code is spoilt.
pub(super) fn keep_whole(listing: &mut Listing) -> Option<()> {
    if !listing.blocks.iter().flat_map(|it| &it.lines).any(is_wide) {
        return Some(());
    }
    let (order, mut live, mut grew) = (listing.reachable(), vec![0; listing.blocks.len()], true);
    let after = |listing: &Listing, live: &[Set], block| {
        listing.successors(block).fold(0, |set, it| set | live[it])
    };
    while std::mem::take(&mut grew) {
        for &block in order.iter().rev() {
            let mut lines = listing.blocks[block].lines.iter().rev();
            let needed =
                lines.try_fold(after(listing, &live, block), |needed, it| pass_back(it, needed))?;
            grew |= std::mem::replace(&mut live[block], needed) != needed;
        }
    }
    (live[0] & VECTORS == 0).then_some(())?;
    for &block in &order {
        let mut needed = after(listing, &live, block);
        for line in listing.blocks[block].lines.iter_mut().rev() {
            let carries_high = line.writes & needed != 0;
            needed = pass_back(line, needed)?;
            let mut it = line.it;
            // The older form is slow beside wide vectors.
            if let (Mnemonic::Movaps, Some(to), Some(from)) =
                (it.mnemonic(), line.register(0), line.register(1))
            {
                let (code, first) = match carries_high {
                    true => (Code::VEX_Vmovaps_ymm_ymmm256, Register::YMM0),
                    false => (Code::VEX_Vmovaps_xmm_xmmm128, Register::XMM0),
                };
                line.change(
                    Instruction::with2(
                        code,
                        first + to.number() as u32,
                        first + from.number() as u32,
                    )
                    .ok()?,
                );
            } else if line.has_address()
                && it.is_ip_rel_memory_operand()
                && it.memory_size().size() == 32
            {
                let (constants, start) = (&mut listing.constants, listing.constants_address);
                let (from, to) = ((it.ip_rel_memory_address() - start) as usize, constants.len());
                (0..2).for_each(|_| constants.extend_from_within(from..from + 16));
                it.set_memory_displacement64(start + to as u64);
                line.change(it);
            }
        }
    }
    clear_before_leaving(listing, &order);
    Some(())
}

/// Code that has been built without AVX is slow until the high halves are cleared.
fn clear_before_leaving(listing: &mut Listing, order: &[usize]) {
    let leaves = |line: &Line| line.it.mnemonic() == Mnemonic::Ret || line.is_call();
    let (mut is_dirty, mut pending) = (vec![false; listing.blocks.len()], order.to_vec());
    let pass = |is_dirty: bool, line: &Line| is_wide(line) || is_dirty && !leaves(line);
    while let Some(block) = pending.pop() {
        if listing.blocks[block].lines.iter().fold(is_dirty[block], pass) {
            pending.extend(
                listing.successors(block).filter(|&it| !std::mem::replace(&mut is_dirty[it], true)),
            );
        }
    }
    for &block in order {
        let mut is_dirty = is_dirty[block];
        for line in std::mem::take(&mut listing.blocks[block].lines) {
            if is_dirty && leaves(&line) {
                // It changes nothing that is live.
                let it = Instruction::with(Code::VEX_Vzeroupper);
                let clear =
                    Line { it, reads: 0, writes: 0, implied: [0; 2], calls_guest: false, ..line };
                listing.blocks[block].lines.push(clear);
            }
            is_dirty = pass(is_dirty, listing.blocks[block].lines.push_mut(line));
        }
    }
}
