//! The several encodings of one integer operation.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

/// Each is for 32 bits and for 64.
pub(super) struct Forms {
    /// The first operand may be in memory.
    pub to_memory: [Code; 2],
    /// The second may.
    pub from_memory: [Code; 2],
    pub immediate: [Code; 2],
    pub short_immediate: [Code; 2],
    accumulator: [Code; 2],
}

#[rustfmt::skip]
pub(super) fn forms_of(mnemonic: Mnemonic) -> Option<Forms> {
    use Code::*;
    let [to_memory, from_memory, immediate, short_immediate, accumulator] = match mnemonic {
        Mnemonic::Add => [[Add_rm32_r32, Add_rm64_r64], [Add_r32_rm32, Add_r64_rm64], [Add_rm32_imm32, Add_rm64_imm32], [Add_rm32_imm8, Add_rm64_imm8], [Add_EAX_imm32, Add_RAX_imm32]],
        Mnemonic::Adc => [[Adc_rm32_r32, Adc_rm64_r64], [Adc_r32_rm32, Adc_r64_rm64], [Adc_rm32_imm32, Adc_rm64_imm32], [Adc_rm32_imm8, Adc_rm64_imm8], [Adc_EAX_imm32, Adc_RAX_imm32]],
        Mnemonic::Sub => [[Sub_rm32_r32, Sub_rm64_r64], [Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm32, Sub_rm64_imm32], [Sub_rm32_imm8, Sub_rm64_imm8], [Sub_EAX_imm32, Sub_RAX_imm32]],
        Mnemonic::Sbb => [[Sbb_rm32_r32, Sbb_rm64_r64], [Sbb_r32_rm32, Sbb_r64_rm64], [Sbb_rm32_imm32, Sbb_rm64_imm32], [Sbb_rm32_imm8, Sbb_rm64_imm8], [Sbb_EAX_imm32, Sbb_RAX_imm32]],
        Mnemonic::And => [[And_rm32_r32, And_rm64_r64], [And_r32_rm32, And_r64_rm64], [And_rm32_imm32, And_rm64_imm32], [And_rm32_imm8, And_rm64_imm8], [And_EAX_imm32, And_RAX_imm32]],
        Mnemonic::Or => [[Or_rm32_r32, Or_rm64_r64], [Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm32, Or_rm64_imm32], [Or_rm32_imm8, Or_rm64_imm8], [Or_EAX_imm32, Or_RAX_imm32]],
        Mnemonic::Xor => [[Xor_rm32_r32, Xor_rm64_r64], [Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm32, Xor_rm64_imm32], [Xor_rm32_imm8, Xor_rm64_imm8], [Xor_EAX_imm32, Xor_RAX_imm32]],
        Mnemonic::Cmp => [[Cmp_rm32_r32, Cmp_rm64_r64], [Cmp_r32_rm32, Cmp_r64_rm64], [Cmp_rm32_imm32, Cmp_rm64_imm32], [Cmp_rm32_imm8, Cmp_rm64_imm8], [Cmp_EAX_imm32, Cmp_RAX_imm32]],
        _ => return None,
    };
    Some(Forms { to_memory, from_memory, immediate, short_immediate, accumulator })
}

/// The index among forms of a general register of 32 or 64 bits.
pub(super) fn width_of(register: Register) -> Option<usize> {
    (register.is_gpr32() || register.is_gpr64()).then(|| usize::from(register.is_gpr64()))
}

/// The general register with this number, of the width with this index.
pub(super) fn general(number: usize, width: usize) -> Register {
    [Register::EAX, Register::RAX][width] + number as u32
}

pub(super) fn move_between(to: Register, from: Register) -> Instruction {
    let code = if to.is_gpr64() { Code::Mov_r64_rm64 } else { Code::Mov_r32_rm32 };
    Instruction::with2(code, to, from).expect("both are general registers")
}

pub(super) fn set_short_immediate(it: &mut Instruction, operand: u32, width: usize, value: i8) {
    it.set_op_kind(operand, [OpKind::Immediate8to32, OpKind::Immediate8to64][width]);
    it.set_immediate_i32(operand, value.into());
}

/// Makes an operand what the model's address names.
pub(super) fn set_memory(it: &mut Instruction, operand: u32, model: &Instruction) {
    it.set_op_kind(operand, OpKind::Memory);
    it.set_memory_base(model.memory_base());
    it.set_memory_index(model.memory_index());
    it.set_memory_index_scale(model.memory_index_scale());
    it.set_memory_displacement64(model.memory_displacement64());
    it.set_memory_displ_size(model.memory_displ_size());
}

/// Gives an instruction its shortest form, and one in which no register is fixed. Of two registers,
/// the second is then the one that could be memory.
pub(super) fn normalise(it: &mut Instruction) {
    use Code::*;
    let last = it.op_count().saturating_sub(1);
    let is_long = matches!(it.op_kind(last), OpKind::Immediate32 | OpKind::Immediate32to64);
    let short = is_long.then(|| i8::try_from(it.immediate32() as i32).ok()).flatten();
    let has_registers = it.op0_kind() == OpKind::Register && it.op1_kind() == OpKind::Register;
    let (code, narrow) = (it.code(), it.op0_register().full_register32());
    let mut shorten = |codes: [Code; 2], width: usize, value: i8| {
        it.set_code(codes[width]);
        set_short_immediate(it, last, width, value);
    };
    match (code, short) {
        (Imul_r32_rm32_imm32 | Imul_r64_rm64_imm32, Some(value)) => shorten(
            [Imul_r32_rm32_imm8, Imul_r64_rm64_imm8],
            usize::from(code == Imul_r64_rm64_imm32),
            value,
        ),
        (Movdqa_xmm_xmmm128 | Movapd_xmm_xmmm128, _) if has_registers => {
            it.set_code(Movaps_xmm_xmmm128)
        }
        (Test_EAX_imm32, _) => it.set_code(Test_rm32_imm32),
        (Test_RAX_imm32, _) => it.set_code(Test_rm64_imm32),
        (Mov_rm32_r32, _) if has_registers => it.set_code(Mov_r32_rm32),
        (Mov_rm64_r64, _) if has_registers => it.set_code(Mov_r64_rm64),
        (Movzx_r64_rm8 | Movzx_r64_rm16, _) => {
            it.set_code(if code == Movzx_r64_rm8 { Movzx_r32_rm8 } else { Movzx_r32_rm16 });
            it.set_op0_register(narrow);
        }
        _ if let Some(forms) = forms_of(code.mnemonic()) => {
            let among = |codes: [Code; 2]| codes.iter().position(|&it| it == code);
            match (among(forms.immediate).or(among(forms.accumulator)), short) {
                (Some(width), Some(value)) => shorten(forms.short_immediate, width, value),
                (Some(width), None) => it.set_code(forms.immediate[width]),
                _ if let Some(width) = among(forms.to_memory).filter(|_| has_registers) => {
                    it.set_code(forms.from_memory[width])
                }
                _ => {}
            }
            if it.code() == Xor_r64_rm64 && has_registers && it.op0_register() == it.op1_register()
            {
                *it = Instruction::with2(Xor_r32_rm32, narrow, narrow).expect("they are registers");
            }
        }
        _ => {}
    }
}
