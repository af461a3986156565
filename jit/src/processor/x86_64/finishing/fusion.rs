//! Walks each block backwards with what is live. Drops dead instructions, and joins an instruction
//! with the one that made an operand which nothing else needs.

use iced_x86::{Code, ConditionCode, EncodingKind, Instruction, Mnemonic, OpKind, Register};

use super::forms::{forms_of, general, move_between, set_memory, set_short_immediate, width_of};
use super::listing::{Block, CARRY, Exit, FLAGS, Line, Listing, Set, ZERO_AND_SIGN, bit};
use super::wide::is_fused_sum;

/// How far back an operand's maker is looked for.
const WINDOW: usize = 8;

pub(super) fn fuse(listing: &mut Listing) {
    let order = listing.reachable();
    let mut live = listing.liveness(&order);
    for &block in order.iter().rev() {
        let later = listing.successors(block).fold(0, |set, next| set | live[next]);
        branch_on_flags(&mut listing.blocks[block], later);
        let mut needed = listing.live_after(block, &live);
        let mut earlier = std::mem::take(&mut listing.blocks[block].lines);
        let mut done = Vec::with_capacity(earlier.len());
        while let Some(line) = earlier.pop() {
            let mut fusion = Fusion { earlier: &mut earlier, line, needed };
            if fusion.is_dead() || fusion.disappears() {
                continue;
            }
            fusion.absorb();
            needed = needed & !fusion.line.writes | fusion.line.reads;
            done.push(fusion.line);
        }
        done.reverse();
        (listing.blocks[block].lines, live[block]) = (done, needed);
    }
}

/// `seto a; test a, a; jne` becomes `jo`. `later` is what the block's successors need.
fn branch_on_flags(block: &mut Block, later: Set) -> Option<()> {
    let (test, earlier) = block.lines.split_last()?;
    let Exit::Branch(tested @ (ConditionCode::e | ConditionCode::ne)) = block.exit else {
        return None;
    };
    let truth = test.register(0).filter(|&it| it.is_gpr8() && Some(it) == test.register(1))?;
    let is_user = |it: &Line| (it.reads | it.writes) & (bit(truth) | FLAGS) != 0 || it.is_call();
    let at = earlier
        .iter()
        .rposition(is_user)
        .filter(|_| test.it.mnemonic() == Mnemonic::Test && later & FLAGS == 0)?;
    let (set, condition) = (earlier[at], earlier[at].it.condition_code());
    (set.it.op_count() == 1 && set.register(0) == Some(truth) && condition != ConditionCode::None)
        .then_some(())?;
    block.lines.pop();
    if later & bit(truth) == 0 {
        block.lines.remove(at);
    }
    if tested == ConditionCode::e {
        block.edges.swap(0, 1);
    }
    block.exit = Exit::Branch(condition);
    Some(())
}

struct Fusion<'a> {
    /// The lines of the block that come before.
    earlier: &'a mut Vec<Line>,
    line: Line,
    /// What is live after the line.
    needed: Set,
}

fn is_load(line: &Line) -> bool {
    use Code::*;
    line.touches_memory()
        && matches!(
            line.it.code(),
            Mov_r32_rm32
                | Mov_r64_rm64
                | VEX_Vmovss_xmm_m32
                | VEX_Vmovsd_xmm_m64
                | VEX_Vmovups_xmm_xmmm128
                | VEX_Vmovupd_xmm_xmmm128
                | VEX_Vmovdqu_xmm_xmmm128
                | VEX_Vmovups_ymm_ymmm256
                | VEX_Vmovupd_ymm_ymmm256
                | VEX_Vmovdqu_ymm_ymmm256
        )
}

/// The two registers that a line only adds, at the width of its result.
fn terms(line: &Line) -> Option<[Register; 2]> {
    let (it, width) = (&line.it, width_of(line.register(0)?)?);
    let parts = [it.memory_base(), it.memory_index()];
    match it.mnemonic() {
        Mnemonic::Add => Some([line.register(0)?, line.register(1)?]),
        Mnemonic::Lea if it.memory_index_scale() == 1 && it.memory_displacement64() == 0 => parts
            .iter()
            .all(|it| it.is_gpr64())
            .then(|| parts.map(|it| general(it.number(), width))),
        _ => None,
    }
}

impl Fusion<'_> {
    fn is_dead(&self) -> bool {
        use Mnemonic::*;
        let line = &self.line;
        let is_plain =
            matches!(line.it.mnemonic(), Mov | Movzx | Movsxd | Movaps | Lea | Xor | Cmp);
        // Any other load may be there to fault, or be volatile.
        let is_harmless = !line.touches_memory() || is_load(line) && line.slot().is_some();
        // A fault is traced by the frame pointer.
        is_plain && is_harmless && line.writes & (self.needed | bit(Register::RBP)) == 0
    }

    /// The index of the last line that reads or writes any of these.
    fn last_user(&self, set: Set) -> Option<usize> {
        let start = self.earlier.len().saturating_sub(WINDOW);
        Some(
            start
                + self.earlier[start..].iter().rposition(|it| (it.reads | it.writes) & set != 0)?,
        )
    }

    /// The index of the line that made an operand, if this operand is all that reads it.
    fn sole_maker(&self, operand: u32) -> Option<usize> {
        let (line, register) = (&self.line, bit(self.line.register(operand)?));
        let is_read_again = (0..line.it.op_count()).any(|other| {
            let only_written =
                other == 0 && line.it.encoding() == EncodingKind::VEX && !is_fused_sum(&line.it)
                    || other == 0 && line.it.mnemonic() == Mnemonic::Movsxd;
            other != operand && !only_written && line.register(other).map(bit) == Some(register)
        });
        let lives_on =
            (self.needed & !line.writes | line.implied[0] | line.addressing()) & register != 0;
        let at = self.last_user(register).filter(|_| !is_read_again && !lives_on)?;
        let maker = &self.earlier[at];
        (maker.register(0).map(bit) == Some(register) && maker.writes & register != 0).then_some(at)
    }

    fn written_after(&self, at: usize) -> Set {
        self.earlier[at + 1..].iter().fold(0, |set, it| set | it.writes)
    }

    /// Whether an earlier line has taken over its work.
    fn disappears(&mut self) -> bool {
        match self.line.it.mnemonic() {
            Mnemonic::Mov if self.line.register(0).is_some() => self.make_in_place(),
            Mnemonic::Mov => self.update_in_memory(),
            Mnemonic::Test => self.test_is_done(),
            Mnemonic::Cmp => self.carry_is_known(),
            _ => None,
        }
        .is_some()
    }

    /// `op a, ...; mov b, a` becomes `op b, ...`.
    fn make_in_place(&mut self) -> Option<()> {
        use Mnemonic::*;
        let (to, at) = (self.line.register(0)?, self.sole_maker(1)?);
        let (maker, width) = (self.earlier[at], width_of(to)?);
        let own_width = width_of(maker.register(0)?).filter(|&it| it <= width)?;
        let is_free = matches!(
            maker.it.mnemonic(),
            Mov | Movzx | Movsx | Movsxd | Lea | Shlx | Shrx | Sarx | Rorx
        );
        let is_used = self.earlier[at + 1..].iter().any(|it| (it.reads | it.writes) & bit(to) != 0);
        // A signal handler may look at these at any time.
        (is_free && !is_used && !matches!(to, Register::RSP | Register::RBP)).then_some(())?;
        let mut it = maker.it;
        it.set_op0_register(general(to.number(), own_width));
        self.earlier[at].change(it);
        Some(())
    }

    /// `mov a, [m]; op a, x; mov [m], a` becomes `op [m], x`.
    fn update_in_memory(&mut self) -> Option<()> {
        let (at, store) = (self.sole_maker(1)?, self.line.it);
        let [.., load, update] = self.earlier[..] else { return None };
        let (register, forms) = (self.line.register(1)?, forms_of(update.it.mnemonic())?);
        let mut reloaded = load.it;
        set_memory(&mut reloaded, 1, &store);
        let fits = at + 1 == self.earlier.len()
            && is_load(&load)
            && reloaded == load.it
            && [load.register(0), update.register(0)] == [Some(register); 2]
            && update.register(1) != Some(register)
            && !update.has_address()
            && update.it.mnemonic() != Mnemonic::Cmp;
        let (mut it, width) = (update.it, width_of(register).filter(|_| fits)?);
        if update.register(1).is_some() {
            it.set_code(forms.to_memory[width]);
        }
        set_memory(&mut it, 0, &store);
        self.earlier.pop();
        self.earlier[at - 1].change(it);
        Some(())
    }

    /// `op a, x; test a, a` needs no test.
    fn test_is_done(&self) -> Option<()> {
        let register = self.line.register(0).filter(|&it| Some(it) == self.line.register(1))?;
        let maker = &self.earlier[self.last_user(bit(register) | FLAGS)?];
        let is_logical =
            matches!(maker.it.mnemonic(), Mnemonic::And | Mnemonic::Or | Mnemonic::Xor);
        let is_sum = matches!(maker.it.mnemonic(), Mnemonic::Add | Mnemonic::Sub);
        (maker.register(0) == Some(register)
            && (is_logical || is_sum && self.needed & FLAGS & !ZERO_AND_SIGN == 0))
            .then_some(())
    }

    /// `add a, b; cmp a, b` has the same carry with no comparison.
    fn carry_is_known(&mut self) -> Option<()> {
        let (sum, term) = (self.line.register(0)?, self.line.register(1)?);
        let at = self.last_user(FLAGS | bit(sum)).filter(|_| self.needed & FLAGS == CARRY)?;
        let (mut maker, [first, second]) = (self.earlier[at], terms(&self.earlier[at])?);
        let fits = maker.register(0) == Some(sum) && sum != term && [first, second].contains(&term);
        (fits && self.written_after(at) & bit(term) == 0).then_some(())?;
        if maker.it.mnemonic() == Mnemonic::Lea {
            let other = if first == term { second } else { first };
            let code = forms_of(Mnemonic::Add)?.from_memory[width_of(sum)?];
            self.earlier[at].change(Instruction::with2(code, sum, term).ok()?);
            maker.change(move_between(sum, other));
            self.earlier.insert(at, maker);
        }
        Some(())
    }

    fn absorb(&mut self) {
        match self.line.it.code() {
            Code::Mov_r64_rm64 if self.line.it.op0_register() == Register::RSP => self.drop_frame(),
            Code::VEX_Vpextrd_rm32_xmm_imm8 if self.line.it.immediate8() == 0 => {
                self.truncate_directly().or_else(|| {
                    let (to, from) = (self.line.register(0)?, self.line.register(1)?);
                    Instruction::with2(Code::VEX_Vmovd_rm32_xmm, to, from)
                        .ok()
                        .map(|it| self.line.change(it))
                })
            }
            _ => self.use_carry().or_else(|| self.read_memory()),
        };
    }

    /// The epilogue moves the stack pointer twice.
    fn drop_frame(&mut self) -> Option<()> {
        let is_first_move = |it: &mut Line| {
            it.it.mnemonic() == Mnemonic::Add && it.register(0) == Some(Register::RSP)
        };
        (self.line.register(1)? == Register::RBP)
            .then(|| self.earlier.pop_if(is_first_move))?
            .map(drop)
    }

    /// The first lane of a vector's truncation is that of a scalar.
    fn truncate_directly(&mut self) -> Option<()> {
        let (to, at) = (self.line.register(0)?, self.sole_maker(1)?);
        let (maker, from) = (self.earlier[at], self.earlier[at].register(1)?);
        let code = match maker.it.code() {
            Code::VEX_Vcvttpd2dq_xmm_xmmm128 => Code::VEX_Vcvttsd2si_r32_xmmm64,
            Code::VEX_Vcvttps2dq_xmm_xmmm128 => Code::VEX_Vcvttss2si_r32_xmmm32,
            _ => return None,
        };
        (self.written_after(at) & bit(from) == 0).then_some(())?;
        self.earlier.remove(at);
        self.line.change(Instruction::with2(code, to, from).ok()?);
        Some(())
    }

    /// `setb c; movzx c, c; add a, c` becomes `adc a, 0`.
    fn use_carry(&mut self) -> Option<()> {
        let at =
            self.last_user(FLAGS).filter(|&it| self.earlier[it].it.code() == Code::Setb_rm8)?;
        let (set, extend, to) =
            (self.earlier[at], *self.earlier.get(at + 1)?, self.line.register(0)?);
        let is_sum = self.line.it.mnemonic() != Mnemonic::Sub;
        let [first, second] =
            if is_sum { terms(&self.line)? } else { [to, self.line.register(1)?] };
        let (other, carry) =
            if is_sum && bit(first) == set.writes { (second, first) } else { (first, second) };
        (extend.it.code() == Code::Movzx_r32_rm8
            && set.register(0) == extend.register(1)
            && [set.writes, extend.writes] == [bit(carry); 2]
            && other != carry
            && self.last_user(bit(carry)) == Some(at + 1)
            && self.needed & !self.line.writes & (bit(carry) | FLAGS) == 0)
            .then_some(())?;
        let (mut it, width) = (move_between(to, to), width_of(to)?);
        it.set_code(
            forms_of(if is_sum { Mnemonic::Adc } else { Mnemonic::Sbb })?.short_immediate[width],
        );
        set_short_immediate(&mut it, 1, width, 0);
        self.earlier.drain(at..at + 2);
        if other != to {
            self.earlier.push_mut(self.line).change(move_between(to, other));
        }
        self.line.change(it);
        Some(())
    }

    /// `mov a, [m]; op b, a` becomes `op b, [m]`.
    fn read_memory(&mut self) -> Option<()> {
        (!self.line.has_address()).then_some(())?;
        let (mut it, mnemonic) = (self.line.it, self.line.it.mnemonic());
        let width = self.line.register(0).and_then(width_of);
        let is_arithmetic = forms_of(mnemonic).is_some()
            || matches!(mnemonic, Mnemonic::Movsxd | Mnemonic::Imul)
            || it.condition_code() != ConditionCode::None;
        let (operand, at) = match mnemonic {
            Mnemonic::Call => (0, self.sole_load(0)?),
            // With a constant too, it would no longer be fused with its branch.
            Mnemonic::Cmp
                if self.line.register(1).is_some()
                    && let Some(at) = self.sole_load(0) =>
            {
                it.set_code(forms_of(mnemonic)?.to_memory[width?]);
                (0, at)
            }
            _ if is_arithmetic && width.is_some() && it.op_count() > 1 => (1, self.sole_load(1)?),
            // Between registers these two merge.
            Mnemonic::Vmovss | Mnemonic::Vmovsd => return None,
            _ if it.encoding() == EncodingKind::VEX
                && it.op_count() == 3
                && self.line.register(0)?.is_vector_register() =>
            {
                (2, self.sole_load(2)?)
            }
            _ => return None,
        };
        let load = self.earlier[at];
        set_memory(&mut it, operand, &load.it);
        // A register may be read past what was loaded. An instruction that takes no memory has no size.
        (it.memory_size().size() == load.it.memory_size().size()).then_some(())?;
        self.earlier.remove(at);
        if load.slot().is_none() && !self.line.is_call() {
            self.line.place = load.place;
        }
        self.line.change(it);
        Some(())
    }

    /// The index of the load of an operand, if that could as well happen now.
    fn sole_load(&self, operand: u32) -> Option<usize> {
        let at = self.sole_maker(operand)?;
        let load = &self.earlier[at];
        let is_private = load.slot().is_some() || load.it.is_ip_rel_memory_operand();
        let is_in_the_way = |it: &Line| {
            let may_store = it.it.op0_kind() == OpKind::Memory;
            it.is_call()
                || it.it.op_count() == 0
                || it.touches_memory() && (may_store || !is_private)
        };
        (is_load(load)
            && self.written_after(at) & load.addressing() == 0
            && !self.earlier[at + 1..].iter().any(is_in_the_way))
        .then_some(at)
    }
}
