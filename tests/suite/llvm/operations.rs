//! Instructions and intrinsics at types that C cannot spell, against LLVM's own code generator.

use std::fmt::Write;

use libtest_mimic::Trial;

use super::{compare, project};
use crate::support::IS_X86;

const INTEGERS: [&str; 12] = [
    "i3",
    "i8",
    "i24",
    "i32",
    "i47",
    "i64",
    "i65",
    "i128",
    "i136",
    "i384",
    "<3 x i17>",
    "<8 x i8>",
];
const FLOATS: [&str; 6] = ["half", "float", "double", "x86_fp80", "fp128", "<3 x float>"];

/// Each computes `%r` of type `T` from `%a`, `%b` and `%c`. `B` is `T` with `i1` lanes, `%n` a shift
/// count, and `%d` a divisor. `[op|op]` stands for one case for each.
const ON_INTEGERS: &str = "
%r = [add|sub|mul|xor] T %a, %b
%r = [udiv|sdiv|urem|srem] T %a, %d
%r = [shl|lshr|ashr] T %a, %n
%r = [shl|lshr|ashr] T %a, splat (S 2)
%t = icmp [ne|ult|uge|slt|sle] T %a, %b; %r = sext B %t to T
%r = call T @llvm.[smin|umax|sadd.sat|uadd.sat|ssub.sat|usub.sat|scmp|ucmp](T %a, T %b)
%r = call T @llvm.[fshl|fshr](T %a, T %b, T %c)
%r = call T @llvm.fshl(T %a, T %a, T %c)
%r = call T @llvm.[ctlz|cttz|abs](T %a, i1 false)
%r = call T @llvm.[ctpop|bitreverse](T %a)
%p = call {T, B} @llvm.[sadd|uadd|ssub|usub|smul|umul].with.overflow(T %a, T %b); %t = extractvalue {T, B} %p, 1; %r = zext B %t to T
%s = alloca i512, align 64; store i512 0, ptr %s; store T %a, ptr %s; %r = load T, ptr %s";

const ON_FLOATS: &str = "
%r = [fadd|fdiv|frem] T %a, %b
%t = fcmp [false|oeq|ogt|oge|one|ord|uno|ueq|ugt|ule|une] T %a, %b; %r = uitofp B %t to T
%r = call T @llvm.[minimum|maximum|copysign](T %a, T %b)
%r = call T @llvm.[fabs|sqrt|floor|roundeven|round](T %a)
%t = call B @llvm.is.fpclass(T %a, i32 [3|60|96|144|264|516]); %r = uitofp B %t to T
%t = call W7 @llvm.[fptosi|fptoui].sat(T %a); %r = sitofp W7 %t to T
%t = call W64 @llvm.[fptosi|fptoui].sat(T %a); %r = uitofp W64 %t to T
%t = call W128 @llvm.[fptosi|fptoui].sat(T %a); %r = sitofp W128 %t to T";

/// On `<8 x i8>`. `%m` is a mask, and `%s` points at a copy of `%c`.
const ON_VECTORS: &str = "
%t = call i8 @llvm.vector.reduce.[add|mul|and|smax|umin](T %a); %i = extractelement T %n, i32 1; %r = insertelement T %b, i8 %t, i8 %i
%r = shufflevector T %a, T %b, <8 x i32> <i32 9, i32 0, i32 15, i32 7, i32 7, i32 8, i32 2, i32 1>
%t = bitcast T %a to <16 x i4>; %u = call <16 x i4> @llvm.vector.reverse(<16 x i4> %t); %r = bitcast <16 x i4> %u to T
%l = load T, ptr %x; %t = icmp [eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge] T %l, %b; %r = sext B %t to T
%l = load T, ptr %x; %t = icmp [slt|sge|sgt] T %l, zeroinitializer; %r = zext B %t to T
%l = load T, ptr %x; %t = icmp [sgt|sle|eq] T %l, splat (S -1); %u = bitcast B %t to i8; %r = insertelement T %a, i8 %u, i32 3
%l = load T, ptr %x; %e = xor T %l, %b; %t = icmp ult T %e, %c; %u = icmp ne T %l, %c; %v = and B %t, %u; store T %e, ptr %s; %w = load T, ptr %s; %r = select B %v, T %w, T %c
%t = call i8 @llvm.experimental.cttz.elts(B %m, i1 false); %r = insertelement T %a, i8 %t, i32 3
%t = call i8 @llvm.experimental.vector.extract.last.active(T %a, B %m, i8 9); %r = insertelement T %a, i8 %t, i32 3
%i = extractelement T %n, i32 1; %t = call B @llvm.get.active.lane.mask(i8 %i, i8 9); %u = call T @llvm.stepvector(); %r = select B %t, T %u, T %a
%r = call T @llvm.umul.fix(T %a, T %b, i32 3)
%t = bitcast B %m to i8; %r = insertelement T %a, i8 %t, i32 3
store B %m, ptr %s; %r = load T, ptr %s
%r = call T @llvm.masked.[load|expandload](ptr align 1 %s, B %m, T %a)
call void @llvm.masked.[store|compressstore](T %a, ptr align 1 %s, B %m); %r = load T, ptr %s
%p = getelementptr i8, ptr %s, T %n; %r = call T @llvm.masked.gather(<8 x ptr> align 1 %p, B %m, T %a)
%p = getelementptr i8, ptr %s, T %n; call void @llvm.masked.scatter(T %a, <8 x ptr> align 1 %p, B %m); %r = load T, ptr %s
%v = bitcast T %a to i64; %o = atomicrmw [nand|min|umax|uinc_wrap|udec_wrap|usub_cond|usub_sat] ptr %s, i64 %v seq_cst; %r = load T, ptr %s
%p = call {T, i64, [ 3 x i64 ]} @several(T %a, i64 5); %r = extractvalue {T, i64, [ 3 x i64 ]} %p, 0
%v = bitcast T %a to i64; %w = call i64 (i32, ...) @seventh(i32 0, i64 1, i64 2, double 3.0, i64 4, i64 5, i64 6, i64 %v); %r = bitcast i64 %w to T";

/// Less than one of the tree's vectors, one, and several.
const PACKED_INTEGERS: [&str; 9] = [
    "<4 x i8>",
    "<16 x i8>",
    "<32 x i8>",
    "<8 x i16>",
    "<12 x i16>",
    "<2 x i32>",
    "<8 x i32>",
    "<2 x i64>",
    "<4 x i64>",
];
const PACKED_FLOATS: [&str; 4] = ["<2 x float>", "<8 x float>", "<2 x double>", "<4 x double>"];

/// `W16` is `T` with `i16` lanes, and each `ORDER` is the mask of a shuffle.
const ON_PACKED_INTEGERS: &str = "
%r = [add|sub|mul|and|or|xor] T %a, %b
%r = [shl|lshr|ashr] T %a, %n
%i = shufflevector T %n, T poison, W32 zeroinitializer; %r = [shl|lshr|ashr] T %a, %i
%r = [udiv|sdiv] T %a, splat (S [1|7|8|10|127])
%r = [urem|srem] T %a, splat (S 19)
%t = icmp [eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge] T %a, %b; %r = select B %t, T %a, T %c
%t = trunc T %a to B; %u = icmp slt T %b, %c; %v = select B %t, B %u, B %zero; %r = [zext|sext] B %v to T
%t = icmp slt T %a, %b; %u = bitcast B %t to iCOUNT; %v = mul iCOUNT %u, 3; %w = bitcast iCOUNT %v to B; %r = sext B %w to T
%t = icmp sle T %a, %b; %u = call i1 @llvm.vector.reduce.[and|or|xor](B %t); %r = select i1 %u, T %a, T %c
%t = icmp slt T %a, %b; %u = shufflevector B %t, B %zero, ORDER0; %v = sext B %u to [W8|W64]; %w = trunc [W8|W64] %v to B; %r = zext B %w to T
%t = call S @llvm.vector.reduce.[add|mul|xor|smax|umin](T %a); %r = insertelement T %b, S %t, i32 1
%r = call T @llvm.[smin|smax|umin|umax|sadd.sat|uadd.sat|ssub.sat|usub.sat](T %a, T %b)
%r = call T @llvm.[fshl|fshr](T %a, T [%a|%b], T splat (S [0|3|8]))
%r = call T @llvm.abs(T %a, i1 false)
%r = call T @llvm.ctpop(T %a)
%r = shufflevector T %a, T [%a|%b], [ORDER0|ORDER1|ORDER2|ORDER3]
%t = [zext|sext] T %a to [W16|W32|W64]; %u = mul [W16|W32|W64] %t, %t; %v = ashr [W16|W32|W64] %u, splat (WIDE 7); %r = trunc [W16|W32|W64] %v to T
%t = trunc T %a to [W8|W16|W32]; %r = [zext|sext] [W8|W16|W32] %t to T
%t = [sitofp|uitofp] T %a to [WF|WD]; %u = fmul [WF|WD] %t, splat (WIDE 0.25); %r = fptosi [WF|WD] %u to T
br i1 true, label %j, label %j; j:; %t = phi B [ %zero, %0 ], [ %zero, %0 ]; %u = phi T [ %a, %0 ], [ %a, %0 ]; %r = select B %t, T %c, T %u";

const ON_PACKED_FLOATS: &str = "
%r = [fadd|fsub|fmul|fdiv] T %a, %b
%r = fneg T %a
%t = fcmp [oeq|ogt|oge|olt|ole|one|ord|uno|ueq|ugt|uge|ult|ule|une] T %a, %b; %r = [uitofp|sitofp] B %t to T
%r = call T @llvm.[fabs|sqrt|floor|ceil|trunc|roundeven](T %a)
%r = call T @llvm.copysign(T %a, T %b)
%t = call T @llvm.[minnum|maxnum](T %a, T %b); %r = fadd T %t, zeroinitializer
%r = call T @llvm.fma(T %a, T %b, T %c)
%t = [fpext|fptrunc] T %a to [WF|WD]; %u = fmul [WF|WD] %t, %t; %r = BACK [WF|WD] %u to T
%r = shufflevector T %a, T %b, [ORDER0|ORDER1|ORDER2|ORDER3]";

/// On `<4 x i64>`. `V16` is as many bits in `i16` lanes, and `%a16` is `%a` as that.
const ON_AVX2: &str = "
%t = call V8 @llvm.x86.avx2.[packsswb|packuswb](V16 %a16, V16 %b16); %r = bitcast V8 %t to T
%t = call V16 @llvm.x86.avx2.[packssdw|packusdw](V32 %a32, V32 %b32); %r = bitcast V16 %t to T
%t = call V8 @llvm.x86.avx2.[pavg.b|pshuf.b](V8 %a8, V8 %b8); %r = bitcast V8 %t to T
%t = call V16 @llvm.x86.avx2.[pavg.w|pmulh.w|pmulhu.w|pmul.hr.sw|phadd.w|phsub.w](V16 %a16, V16 %b16); %r = bitcast V16 %t to T
%t = call V32 @llvm.x86.avx2.pmadd.wd(V16 %a16, V16 %b16); %r = bitcast V32 %t to T
%t = call V16 @llvm.x86.avx2.pmadd.ub.sw(V8 %a8, V8 %b8); %r = bitcast V16 %t to T
%r = call T @llvm.x86.avx2.psad.bw(V8 %a8, V8 %b8)
%t = call V32 @llvm.x86.avx2.[psllv.d.256|psrlv.d.256|psrav.d.256|phadd.d](V32 %a32, V32 %b32); %r = bitcast V32 %t to T
%r = call T @llvm.x86.avx2.[psllv|psrlv].q.256(T %a, T %b)
%i = extractelement V32 %b32, i32 0; %t = call V16 @llvm.x86.avx2.[pslli|psrli|psrai].w(V16 %a16, i32 %i); %r = bitcast V16 %t to T
%i = load <4 x i32>, ptr %y; %t = call V32 @llvm.x86.avx2.[psll|psrl|psra].d(V32 %a32, <4 x i32> %i); %r = bitcast V32 %t to T
%t = call V8 @llvm.x86.avx2.pblendvb(V8 %a8, V8 %b8, V8 %c8); %r = bitcast V8 %t to T
%t = call VF @llvm.x86.avx.blendv.ps.256(VF %aF, VF %bF, VF %cF); %r = bitcast VF %t to T
%t = call VF @llvm.x86.avx.[min|max].ps.256(VF %aF, VF %bF); %r = bitcast VF %t to T
%u = sitofp V32 %a32 to VF; %v = fmul VF %u, splat (float 0.25); %t = call VF @llvm.x86.avx.round.ps.256(VF %v, i32 [8|9|10|11]); %r = bitcast VF %t to T
%u = sitofp V32 %a32 to VF; %v = sitofp V32 %b32 to VF; %t = call VF @llvm.x86.avx.[hadd|hsub].ps.256(VF %u, VF %v); %r = bitcast VF %t to T
%t = call V32 @llvm.x86.avx.[cvt|cvtt].ps2dq.256(VF %aF); %r = bitcast V32 %t to T
%u = sitofp V32 %a32 to VF; %v = fmul VF %u, splat (float 0.5); %t = call V32 @llvm.x86.avx.cvt.ps2dq.256(VF %v); %r = bitcast V32 %t to T
%t = call i32 @llvm.x86.avx.[ptestz|ptestc].256(T %a, T %b); %u = zext i32 %t to i64; %r = insertelement T %a, i64 %u, i32 2
%t = call V8 @llvm.x86.avx2.psign.b(V8 %a8, V8 %b8); call void @llvm.x86.avx.vzeroupper(); %r = bitcast V8 %t to T
%t = call V16 @llvm.x86.avx2.[psign.w|phadd.sw|phsub.sw](V16 %a16, V16 %b16); %r = bitcast V16 %t to T
%u = sitofp V32 %a32 to VF; %t = call VF @llvm.x86.avx.[rcp|rsqrt].ps.256(VF %u); %r = bitcast VF %t to T
%u = sitofp V32 %a32 to VF; %v = sitofp V32 %b32 to VF; %t = call VF @llvm.x86.avx.addsub.ps.256(VF %u, VF %v); %r = bitcast VF %t to T
%u = sitofp V32 %a32 to VF; %v = sitofp V32 %b32 to VF; %t = call VF @llvm.x86.avx.dp.ps.256(VF %u, VF %v, i8 53); %r = bitcast VF %t to T
%u = extractelement T %a, i32 0; %v = extractelement T %b, i32 1; %t = call i64 @llvm.x86.bmi.[pdep|pext|bzhi|bextr].64(i64 %u, i64 %v); %r = insertelement T %a, i64 %t, i32 3
%u = extractelement V32 %a32, i32 0; %v = extractelement V32 %b32, i32 2; %t = call i32 @llvm.x86.bmi.[pdep|pext|bzhi|bextr].32(i32 %u, i32 %v); %i = zext i32 %t to i64; %r = insertelement T %a, i64 %i, i32 3
%t = call i32 @llvm.x86.avx2.pmovmskb(V8 %a8); %u = zext i32 %t to i64; %r = insertelement T %a, i64 %u, i32 3
%t = call i32 @llvm.x86.avx.movmsk.ps.256(VF %aF); %u = zext i32 %t to i64; %r = insertelement T %a, i64 %u, i32 0
%t = and T %a, splat (S 4294967295); %u = lshr T %b, splat (S 32); %r = mul T %t, %u
%t = and T %a, splat (S [255|4294967295|8589934591]); %u = shufflevector T %t, T %b, <4 x i32> <i32 1, i32 0, i32 3, i32 [2|7]>; %r = mul T %t, %u
%t = shl T %a, splat (S 32); %u = ashr T %t, splat (S 32); %v = ashr T %b, splat (S 32); %r = mul T %u, %v
%t = ashr T %a, splat (S 32); %r = mul T %t, splat (S [-5|4294967295])
%t = call V32 @llvm.bswap(V32 %a32); %r = bitcast V32 %t to T";

/// LLVM's code generator fails on these.
const BEYOND_LLVM: [(&str, &str); 4] =
    [("x86_fp80", "imum"), ("fp128", "imum"), ("i136", "fsh"), ("i384", "fsh")];

const LANES: [(&str, &str); 8] = [
    ("128", "i128"),
    ("64", "i64"),
    ("32", "i32"),
    ("16", "i16"),
    ("8", "i8"),
    ("7", "i7"),
    ("F", "float"),
    ("D", "double"),
];

const FRAME: &str = r#"
@format = constant [10 x i8] c"%s %016lx\00"
@line = constant [1 x i8] zeroinitializer
declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)
define {<8 x i8>, i64, [3 x i64]} @several(<8 x i8> %a, i64 %b) {
  %p = insertvalue {<8 x i8>, i64, [3 x i64]} zeroinitializer, i64 %b, 2, 1
  %q = insertvalue {<8 x i8>, i64, [3 x i64]} %p, <8 x i8> %a, 0
  ret {<8 x i8>, i64, [3 x i64]} %q
}
define i64 @seventh(i32 %unused, ...) {
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start(ptr %list)
  %1 = va_arg ptr %list, i64
  %2 = va_arg ptr %list, i64
  %3 = va_arg ptr %list, double
  %4 = va_arg ptr %list, i64
  %5 = va_arg ptr %list, i64
  %6 = va_arg ptr %list, i64
  %7 = va_arg ptr %list, i64
  ret i64 %7
}
; Hashes what a case gives for each pair of 12 samples.
define void @try(ptr %name, ptr %case, ptr %samples) {
entry:
  %out = alloca [8 x i64], align 64
  br label %pair
pair:
  %k = phi i64 [0, %entry], [%next, %more]
  %start = phi i64 [0, %entry], [%hash, %more]
  %i = udiv i64 %k, 12
  %j = urem i64 %k, 12
  %l = urem i64 %k, 11
  %a = getelementptr [64 x i8], ptr %samples, i64 %i
  %b = getelementptr [64 x i8], ptr %samples, i64 %j
  %c = getelementptr [64 x i8], ptr %samples, i64 %l
  call void %case(ptr %a, ptr %b, ptr %c, ptr %out)
  br label %word
word:
  %w = phi i64 [0, %pair], [%v, %word]
  %old = phi i64 [%start, %pair], [%hash, %word]
  %at = getelementptr i64, ptr %out, i64 %w
  %bits = load i64, ptr %at
  %turned = call i64 @llvm.fshl(i64 %old, i64 %old, i64 23)
  %mixed = mul i64 %turned, 1099511628211
  %hash = add i64 %mixed, %bits
  %v = add i64 %w, 1
  %again = icmp ult i64 %v, 6
  br i1 %again, label %word, label %more
more:
  %next = add i64 %k, 1
  %go = icmp ult i64 %next, 144
  br i1 %go, label %pair, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format, ptr %name, i64 %hash)
  call i32 @puts(ptr @line)
  ret void
}
"#;

/// A type's lanes and the type of each.
fn lanes(ty: &str) -> (u32, &str) {
    let vector = ty.trim_matches(['<', '>']).split_once(" x ");
    vector.map_or((1, ty), |(count, scalar)| (count.parse().unwrap(), scalar))
}

fn bits(scalar: &str) -> u32 {
    let named = [("half", 16), ("float", 32), ("double", 64), ("x86_fp80", 80), ("fp128", 128)];
    named.iter().find(|it| it.0 == scalar).map_or_else(|| scalar[1..].parse().unwrap(), |it| it.1)
}

fn alternatives(case: &str) -> Vec<String> {
    let choice = case.match_indices('[').map(|it| it.0).find(|&at| !case[at..].starts_with("[ "));
    let Some(start) = choice else { return vec![case.into()] };
    let choices = case[start + 1..].split_once(']').unwrap().0;
    let chosen = |choice| alternatives(&case.replace(&format!("[{choices}]"), choice));
    choices.split('|').flat_map(chosen).collect()
}

/// Whether a case's conversions go the way that they say, from lanes of this many bits.
fn converts_rightly(case: &str, from: u32) -> bool {
    [("W8", 8), ("W16", 16), ("W32", 32), ("W64", 64), ("WF", 32), ("WD", 64)].iter().all(
        |&(name, to)| {
            (from < to || !case.contains(&format!("ext T %a to {name}")))
                && (from > to || !case.contains(&format!("trunc T %a to {name}")))
        },
    )
}

/// The mask of a shuffle: scattered, interleaved, a run, or every other lane.
fn order(kind: usize, count: u32) -> String {
    let index = |at: u32| {
        [(7 * at * at + 3 * at + 1) % (2 * count), at / 2 + at % 2 * count, at + 1, 2 * at + 1]
            [kind]
    };
    format!(
        "<{count} x i32> <{}>",
        Vec::from_iter((0..count).map(|at| format!("i32 {}", index(at)))).join(", ")
    )
}

/// Twelve constants of a type, and code that stores them at `%samples`.
fn store_samples(ty: &str, text: &mut String) {
    let (count, scalar) = lanes(ty);
    let floats = "0.0 -0.0 1.0 -1.5 2.5 63.75 0x3E70000000000000 -3.0e10 1.0e19 0x7FF0000000000000 0x7FF8000000000000 2.0e38";
    let integers = "0 1 -1 2 77 -1000003 123456789012345678901234567 -98765432109876543210987654321098765432109876543210";
    for sample in 0..12 {
        for lane in 0..count as usize {
            let (index, name) =
                ((sample + 5 * lane) % 12, format!("%{}", ty.replace(['<', '>', ' '], "_")));
            let name = format!("{name}.{sample}.{lane}");
            let value = match (scalar.starts_with('i'), index) {
                (true, ..8) => {
                    format!("trunc i512 {} to {scalar}", integers.split(' ').nth(index).unwrap())
                }
                (true, 8) => format!("shl {scalar} 1, {}", bits(scalar) - 1),
                (true, _) => {
                    format!("lshr {scalar} -1, {}", 1 + (index as u32 - 9) * bits(scalar) / 4)
                }
                (false, _) => {
                    let cast = match bits(scalar) {
                        ..64 => "fptrunc",
                        64 => "bitcast",
                        _ => "fpext",
                    };
                    format!("{cast} double {} to {scalar}", floats.split(' ').nth(index).unwrap())
                }
            };
            _ = writeln!(text, "  {name} = {value}");
            _ = match (count, lane) {
                (1, _) => writeln!(text, "  {name}.all = freeze {ty} {name}"),
                (_, 0) => writeln!(
                    text,
                    "  {name}.all = insertelement {ty} poison, {scalar} {name}, i32 0"
                ),
                _ => {
                    let before = format!("{}.{}.all", name.rsplit_once('.').unwrap().0, lane - 1);
                    writeln!(
                        text,
                        "  {name}.all = insertelement {ty} {before}, {scalar} {name}, i32 {lane}"
                    )
                }
            };
            if lane + 1 == count as usize {
                _ = writeln!(
                    text,
                    "  {name}.at = getelementptr [64 x i8], ptr %samples, i64 {sample}"
                );
                _ = writeln!(text, "  store {ty} {name}.all, ptr {name}.at");
            }
        }
    }
}

fn program(types: &[&str], cases: &str, preamble: &str) -> String {
    let (mut text, mut main) = (FRAME.to_owned(), String::new());
    let mut number = 0;
    for &ty in types.iter().filter(|&&ty| IS_X86 || ty != "x86_fp80") {
        store_samples(ty, &mut main);
        let (count, scalar) = lanes(ty);
        let shaped =
            |lane: &str| if count == 1 { lane.into() } else { format!("<{count} x {lane}>") };
        let whole = count * bits(scalar);
        // The sign and payload of a NaN that arithmetic gives are not fixed.
        let canonical = if scalar.starts_with('i') {
            "%k = freeze T %r"
        } else {
            "%nan = fcmp uno T %r, %r; %one = uitofp W7 splat (i7 99) to T; %k = select B %nan, T %one, T %r"
        };
        for case in cases.lines().skip(1).flat_map(alternatives) {
            let is_foreign =
                !IS_X86 && ["@seventh", "@llvm.x86"].iter().any(|it| case.contains(it));
            // For aarch64, LLVM 22 converts to 64 bits and leaves the upper word zero, even for -1.0.
            let is_miscompiled = !IS_X86 && ty == "half" && case.contains("call W128");
            if is_foreign
                || is_miscompiled
                || BEYOND_LLVM.iter().any(|it| ty == it.0 && case.contains(it.1))
                || !converts_rightly(&case, bits(scalar))
            {
                continue;
            }
            number += 1;
            let mut body = format!(
                "%a = load T, ptr %x; %b = load T, ptr %y; %c = load T, ptr %z; {preamble}; {case}; {canonical}; \
                 %bits = bitcast T %k to i{whole}; %wide = zext i{whole} %bits to i512; store i512 %wide, ptr %out"
            );
            body = body.replace("BACK", if scalar == "float" { "fptrunc" } else { "fpext" });
            body = (0..4).fold(body, |body, kind| {
                body.replace(&format!("ORDER{kind}"), &order(kind, count))
            });
            for (name, lane) in LANES {
                if case.contains(&format!("W{name} ")) {
                    body = body.replace("WIDE", lane);
                }
                body = body.replace(&format!("W{name}"), &shaped(lane));
                body = body
                    .replace(&format!("V{name}"), &format!("<{} x {lane}>", whole / bits(lane)));
            }
            body = body.replace('B', &shaped("i1")).replace("COUNT", &count.to_string());
            body = body.replace("LIMIT", &bits(scalar).to_string());
            body = body.replace('T', ty).replace('S', scalar).replace("; ", "\n  ");
            if count == 1 {
                body = body
                    .split("splat (")
                    .enumerate()
                    .map(|(index, part)| {
                        if index == 0 {
                            part.into()
                        } else {
                            part.split_once(' ').unwrap().1.replacen(')', "", 1)
                        }
                    })
                    .collect();
            }
            let name = format!("{ty}: {case}");
            _ = writeln!(
                text,
                "@name{number} = constant [{} x i8] c\"{name}\\00\"",
                name.len() + 1
            );
            _ = writeln!(
                text,
                "define void @case{number}(ptr %x, ptr %y, ptr %z, ptr %out) {{\n  {body}\n  ret void\n}}"
            );
            _ = writeln!(
                main,
                "  call void @try(ptr @name{number}, ptr @case{number}, ptr %samples)"
            );
        }
    }
    format!(
        "{text}define i32 @main() {{\n  %samples = alloca [768 x i8], align 64\n{main}  ret i32 0\n}}\n"
    )
}

pub fn trials() -> Vec<Trial> {
    const COUNTS: &str = "%n = urem T %b, splat (S LIMIT); %zero = icmp eq T %b, zeroinitializer; \
        %minus = icmp eq T %b, splat (S -1); %bad = or B %zero, %minus; %d = select B %bad, T splat (S 3), T %b";
    const MASKS: &str = "%n = and T %b, splat (S 7); %m = icmp slt T %b, %c; %s = alloca T, align 8; store T %c, ptr %s";
    const VIEWS: &str = "%a8 = load V8, ptr %x; %b8 = bitcast T %b to V8; %c8 = bitcast T %c to V8; \
        %a16 = bitcast T %a to V16; %b16 = bitcast T %b to V16; %a32 = bitcast T %a to V32; %b32 = bitcast T %b to V32; \
        %aF = bitcast T %a to VF; %bF = bitcast T %b to VF; %cF = bitcast T %c to VF";
    const SHIFTS: &str = "%n = urem T %b, splat (S LIMIT); %zero = icmp eq T %b, zeroinitializer";
    let groups: [(_, &'static [&str], _, _); 6] = [
        ("integers", &INTEGERS, ON_INTEGERS, COUNTS),
        ("floats", &FLOATS, ON_FLOATS, ""),
        ("vectors", &["<8 x i8>"], ON_VECTORS, MASKS),
        ("packed_integers", &PACKED_INTEGERS, ON_PACKED_INTEGERS, SHIFTS),
        ("packed_floats", &PACKED_FLOATS, ON_PACKED_FLOATS, ""),
        ("avx2", &["<4 x i64>"], ON_AVX2, VIEWS),
    ];
    let trial = |(name, types, cases, preamble): (&'static str, _, _, _)| {
        Trial::test(format!("llvm::operations::{name}"), move || {
            let folder = project(
                &format!("ll-{name}"),
                &[("all.ll", &program(types, cases, preamble))],
                &[],
            );
            let compiler =
                if name == "avx2" { "clang-22 -O0 -mavx2 -mbmi -mbmi2" } else { "clang-22 -O0" };
            compare(&format!("operations-{name}"), &folder.join("all.ll"), compiler)
        })
    };
    groups.into_iter().filter(|it| IS_X86 || it.0 != "avx2").map(trial).collect()
}
