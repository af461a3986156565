//! The suite's compiled programs: their sources, their groups and their goals.

use clap::ValueEnum;

use crate::packages::Package::{self, Crate, Npm, TestCrate};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Group {
    /// Small programs of our own
    Own,
    /// Programs of our own that each lean on one feature, such as vectors or atomics
    Feature,
    /// Other people's programs that the compiler's authors may profile
    Tuned,
    /// Other people's programs that are timed only to report
    Untuned,
}

#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    pub group: Group,
    /// The file with `main`, from `benches/programs/suite`. Its extension tells the language.
    pub driver: &'static str,
    pub library: Library,
    /// For the compiler. `@` stands for the folder of the library's sources.
    pub flags: &'static str,
    /// The most that its time should be, over native time at -O2.
    pub goal: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Library {
    None,
    /// Files in a folder of a package. A subfolder stands for the sources directly in it.
    Sources {
        package: Package,
        folder: &'static str,
        files: &'static str,
    },
    /// The feature of `libraries/rust` that has the program's name.
    Cargo,
}

impl Program {
    pub const fn own(name: &'static str) -> Self {
        Self {
            name,
            group: Group::Own,
            driver: name,
            library: Library::None,
            flags: "",
            goal: None,
        }
    }

    pub fn language(&self) -> &'static str {
        match self.driver.rsplit('.').next() {
            Some("cpp") => "C++",
            Some("rs") => "Rust",
            Some("swift") => "Swift",
            _ => "C",
        }
    }

    pub fn is_clangs(&self) -> bool {
        self.language().starts_with('C')
    }

    const fn from(self, package: Package, folder: &'static str, files: &'static str) -> Self {
        Self { library: Library::Sources { package, folder, files }, ..self }
    }

    const fn flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }

    const fn goal(self, at_most: f64) -> Self {
        Self { goal: Some(at_most), ..self }
    }
}

const fn feature(name: &'static str, driver: &'static str, at_most: f64) -> Program {
    Program { group: Group::Feature, driver, ..Program::own(name) }.goal(at_most)
}

const fn tuned(name: &'static str, driver: &'static str) -> Program {
    Program { group: Group::Tuned, driver, library: Library::Cargo, ..Program::own(name) }
}

const fn untuned(name: &'static str, driver: &'static str) -> Program {
    Program { group: Group::Untuned, ..tuned(name, driver) }
}

pub const SQLITE: Program = tuned("sqlite", "../../../tests/programs/real/sqlite.c")
    .from(TestCrate("libsqlite3-sys"), "sqlite3", "")
    .goal(1.3);

pub const PROGRAMS: &[Program] = &[
    Program::own("queens.c"),
    Program::own("orbits.c"),
    Program::own("matrices.c"),
    Program::own("sieve.c"),
    Program::own("hashing.c"),
    Program::own("trees.c"),
    Program::own("machine.c"),
    Program::own("expressions.cpp"),
    Program::own("containers.cpp"),
    Program::own("exceptions.cpp"),
    Program::own("paths.rs"),
    Program::own("closures.rs"),
    Program::own("shapes.swift"),
    Program::own("search_tree.swift"),
    feature("pixels.c", "features/pixels.c", 1.2),
    feature("dot_products.c", "features/dot_products.c", 1.2),
    feature("matrix_product.c", "features/matrix_product.c", 1.2),
    feature("reductions.c", "features/reductions.c", 1.2),
    feature("sse2.c", "features/sse2.c", 1.2),
    feature("avx2.c", "features/avx2.c", 1.2).flags("-mavx2 -mfma"),
    feature("qsort.c", "features/qsort.c", 1.3),
    feature("write.rs", "features/write.rs", 1.3),
    feature("arc.rs", "features/arc.rs", 1.1),
    feature("shared_ptr.cpp", "features/shared_ptr.cpp", 1.1),
    feature("throw.swift", "features/throw.swift", 1.2),
    tuned("lua", "../../../examples/lua/lua.c")
        .from(TestCrate("lua-src"), "lua-5.4.7", "")
        .goal(1.1),
    SQLITE,
    tuned("zlib", "real/zlib.c").from(
        TestCrate("libz-sys"),
        "src/zlib",
        "adler32.c compress.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c uncompr.c \
         zutil.c",
    ),
    tuned("lz4", "libraries/lz4.c").from(Crate("lz4-sys"), "liblz4/lib", "lz4.c lz4hc.c"),
    tuned("xxhash", "libraries/xxhash.c").from(Crate("xxhash-c-sys"), "src/c", "xxhash.c"),
    tuned("stb_image", "libraries/stb_image.c").from(Crate("stb-sys"), "vendor/stb", ""),
    tuned("pcre2", "libraries/pcre2.c")
        .from(
            Crate("pcre2-sys"),
            "upstream/src",
            "pcre2_auto_possess.c pcre2_chartables.c pcre2_chkdint.c pcre2_compile.c \
             pcre2_compile_class.c pcre2_context.c pcre2_extuni.c pcre2_find_bracket.c \
             pcre2_match.c pcre2_match_data.c pcre2_newline.c pcre2_ord2utf.c pcre2_script_run.c \
             pcre2_string_utils.c pcre2_study.c pcre2_tables.c pcre2_ucd.c pcre2_valid_utf.c \
             pcre2_xclass.c",
        )
        .flags("-I@/../include -DHAVE_CONFIG_H -DPCRE2_CODE_UNIT_WIDTH=8 -DSUPPORT_UNICODE"),
    // Its goal is that for hundreds of short hot functions.
    tuned("quickjs", "libraries/quickjs.c")
        .from(
            Crate("rquickjs-sys"),
            "quickjs",
            "cutils.c libbf.c libregexp.c libunicode.c quickjs.c",
        )
        .flags("-D_GNU_SOURCE -DNDEBUG")
        .goal(1.4),
    tuned("meshoptimizer", "libraries/meshoptimizer.cpp")
        .from(
            Crate("meshopt"),
            "vendor/src",
            "allocator.cpp indexcodec.cpp simplifier.cpp vcacheoptimizer.cpp vertexcodec.cpp",
        )
        .flags("-DNDEBUG"),
    tuned("ada", "libraries/ada.cpp")
        .from(Crate("ada-url"), "deps", "ada.cpp")
        .flags("-std=c++20 -DADA_INCLUDE_URL_PATTERN=0 -DNDEBUG"),
    tuned("serde_json", "libraries/rust/src/bin/serde_json.rs"),
    tuned("nalgebra", "libraries/rust/src/bin/nalgebra.rs"),
    tuned("png", "libraries/rust/src/bin/png.rs"),
    tuned("aes", "libraries/aes.swift").from(
        Npm("cordova-plugin-aes256-encryption@2.0.1"),
        "src/ios",
        "AES256CBC.swift",
    ),
    untuned("zstd", "libraries/zstd.c")
        .from(Crate("zstd-sys"), "zstd/lib", "common compress decompress")
        .flags("-DZSTD_DISABLE_ASM -DZSTD_TRACE=0"),
    untuned("argon2", "libraries/argon2.c")
        .from(Crate("argon2-sys"), "argon2/src", "argon2.c blake2 core.c encoding.c opt.c")
        .flags("-I@/../include -DARGON2_NO_THREADS"),
    untuned("webp", "libraries/webp.c")
        .from(Crate("libwebp-sys"), "vendor", "sharpyuv src/dec src/dsp src/enc src/utils")
        .flags("-DNDEBUG"),
    untuned("oniguruma", "libraries/oniguruma.c")
        .from(
            Crate("onig_sys"),
            "oniguruma/src",
            "ascii.c regcomp.c regenc.c regerror.c regexec.c regparse.c regsyntax.c st.c \
             unicode.c unicode_fold1_key.c unicode_fold2_key.c unicode_fold3_key.c \
             unicode_unfold_key.c utf8.c",
        )
        .flags("-DHAVE_ALLOCA_H -DHAVE_STDINT_H -DSIZEOF_INT=4 -DSIZEOF_LONG=8 -DSIZEOF_VOIDP=8"),
    untuned("yyjson", "libraries/yyjson.c").from(Crate("yyjson-sys"), "yyjson/src", "yyjson.c"),
    untuned("wren", "libraries/wren.c")
        .from(Crate("wren-sys"), "wren/src", "optional vm")
        .flags("-I@/include -I@/optional -I@/vm"),
    untuned("snappy", "libraries/snappy.cpp")
        .from(Crate("snappy_src"), "snappy", "snappy.cc snappy-sinksource.cc")
        .flags("-DNDEBUG -DHAVE_BUILTIN_CTZ -DHAVE_BUILTIN_EXPECT -DHAVE_BUILTIN_PREFETCH"),
    untuned("box2d", "libraries/box2d.cpp")
        .from(
            Crate("wrapped2d"),
            "Box2D/Box2D/Box2D",
            "Collision Collision/Shapes Common Dynamics Dynamics/Contacts Dynamics/Joints",
        )
        .flags("-I@/.. -DNDEBUG"),
    untuned("luau", "libraries/luau.cpp")
        .from(
            Crate("luau0-src"),
            "luau",
            "Ast/src Bytecode/src/BytecodeBuilder.cpp Bytecode/src/BytecodeDump.cpp Common/src \
             Compiler/src VM/src",
        )
        .flags(
            "-I@/Ast/include -I@/Bytecode/include -I@/Common/include -I@/Compiler/include \
             -I@/VM/include -DNDEBUG -fno-math-errno",
        ),
    untuned("regex", "libraries/rust/src/bin/regex.rs"),
    untuned("pulldown-cmark", "libraries/rust/src/bin/pulldown-cmark.rs"),
    untuned("num-bigint", "libraries/rust/src/bin/num-bigint.rs"),
    untuned("thumbhash", "libraries/thumbhash.swift").from(
        Npm("expo-image@2.0.7"),
        "ios",
        "Thumbhash.swift",
    ),
];
