//! TypeScript, which `oxc`'s transformer turns into JavaScript text. Types are not checked.

use super::{Problem, Translation, check_brackets, first_problem, with_stack_for};
use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{JsxOptions, TransformOptions, Transformer};
use std::path::Path;

pub(crate) fn translate(name: &str, text: &str) -> Result<Translation, Problem> {
    check_brackets(text)?;
    with_stack_for(text, || {
        let (allocator, path) = (Allocator::default(), Path::new(name));
        let source_type = SourceType::from_path(path).unwrap_or(SourceType::ts());
        let options =
            ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let mut parsed = Parser::new(&allocator, text, source_type).with_options(options).parse();
        first_problem(parsed.diagnostics.iter().map(super::problem))?;
        perigord_engine::checkpoint();
        let scoping = SemanticBuilder::new()
            .with_enum_eval(true)
            .build(&parsed.program)
            .semantic
            .into_scoping();
        let options =
            TransformOptions { jsx: JsxOptions::disable(), ..TransformOptions::default() };
        let transformed = Transformer::new(&allocator, path, &options)
            .build_with_scoping(scoping, &mut parsed.program);
        first_problem(transformed.diagnostics.iter().map(super::problem))?;
        perigord_engine::checkpoint();
        let options = CodegenOptions {
            source_map_path: Some(path.into()),
            comments: CommentOptions::disabled(),
            // Indenting would take space by the square of the nesting.
            indent_width: 0,
            ..CodegenOptions::default()
        };
        let printed = Codegen::new().with_options(options).build(&parsed.program);
        let (new, old) = (Offsets::of(&printed.code), Offsets::of(text));
        let tokens = printed.map.iter().flat_map(|map| map.get_tokens());
        let origins = tokens.map(|it| {
            (
                new.at(it.get_dst_line(), it.get_dst_col()),
                old.at(it.get_src_line(), it.get_src_col()),
            )
        });
        Ok(Translation { origins: origins.collect(), text: printed.code.clone() })
    })
}

/// Finds the byte at a source map's line and column, which counts UTF-16 code units.
struct Offsets {
    /// In code units.
    line_starts: Vec<u32>,
    /// The code units and the bytes up to the end of each character that is not ASCII.
    marks: Vec<(u32, u32)>,
}

impl Offsets {
    fn of(text: &str) -> Offsets {
        let (mut offsets, mut units) = (Offsets { line_starts: vec![0], marks: vec![(0, 0)] }, 0);
        for (at, character) in text.char_indices() {
            let end = at + character.len_utf8();
            units += character.len_utf16() as u32;
            if !character.is_ascii() {
                offsets.marks.push((units, end as u32));
            }
            let is_return = character == '\r' && !text[end..].starts_with('\n');
            if is_return || matches!(character, '\n' | '\u{2028}' | '\u{2029}') {
                offsets.line_starts.push(units);
            }
        }
        offsets
    }

    fn at(&self, line: u32, column: u32) -> u32 {
        let units = self.line_starts.get(line as usize).map_or(0, |start| start + column);
        let mark = self.marks[self.marks.partition_point(|mark| mark.0 <= units) - 1];
        mark.1 + (units - mark.0)
    }
}
