//! What cannot move is named, and its program runs on.

use libtest_mimic::Trial;

use super::{PAUSED, add_up, built, folder, natively, resume, run};
use crate::llvm::run_with;
use crate::support::{IS_X86, trials_of};

const HEADERS: &str = "#define _GNU_SOURCE\n#include <pthread.h>\n#include <setjmp.h>\n#include <stdio.h>\n\
    #include <stdlib.h>\n#include <sys/mman.h>\n#include <sys/socket.h>\n#include <unistd.h>\n";

/// Each has a name, what it does before and after its loop, and what its refusal says.
const HOLDERS: [(&str, &str, &str, &str); 12] = [
    (
        "thread",
        "pthread_t t; pthread_create(&t, 0, churn, 0);",
        "churn(0); pthread_join(t, 0);",
        "has started a thread",
    ),
    (
        "socket",
        "int s = socket(AF_UNIX, SOCK_STREAM, 0);",
        "close(s);",
        "holds a socket, as descriptor",
    ),
    ("deleted", "FILE *f = tmpfile();", "fclose(f);", "a file that has been deleted"),
    (
        "device",
        r#"FILE *f = fopen("/dev/zero", "r");"#,
        "fclose(f);",
        "/dev/zero, not a regular file",
    ),
    ("closed", "fclose(stdin);", "", "has closed a standard stream"),
    (
        "mapping",
        "int *p = mmap(0, 9, 3, MAP_PRIVATE | MAP_ANON, -1, 0);",
        "*p = 1;",
        "has called `mmap`",
    ),
    (
        "native memory",
        r#"char *p; asprintf(&p, "%d", 7);"#,
        "puts(p = realloc(p, 99)); free(p);",
        "`asprintf`",
    ),
    (
        "scanned memory",
        r#"char *p; sscanf("a b", "%ms", &p);"#,
        "puts(p); free(p);",
        "`%m` in `scanf`",
    ),
    ("variable", "char **volatile all = environ;", "", "uses `environ`"),
    (
        "shared state",
        "static char s[64]; initstate(3, s, 64);",
        r#"printf("%d\n", rand());"#,
        "uses `initstate`",
    ),
    (
        "assembly",
        match IS_X86 {
            true => r#"long r = 39; __asm__ volatile("syscall" : "+a"(r) :: "rcx", "r11");"#,
            false => r#"__asm__ volatile("mov x8, #172; svc #0" ::: "x0", "x8");"#,
        },
        "",
        "assembly",
    ),
    ("signal jump", "sigjmp_buf b; sigsetjmp(b, 1);", "", "a signal handler may jump to"),
];

fn holder(before: &str, after: &str) -> String {
    format!(
        r#"{HEADERS}
        void *churn(void *none) {{
            for (int i = 1; i < 20000; i++) {{ char *volatile p = malloc(i % 300 + 1); *p = 1; free(p); }}
            return none;
        }}
        void bye(void) {{ puts("bye"); }}
        int main(void) {{
            atexit(bye);
            {before}
            for (volatile int i = 0; i < 99; i++) {{}}
            {after}
            puts("done");
        }}"#
    )
}

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        a_socket_that_is_closed_is_no_obstacle,
        a_pause_waits_for_native_frames,
        native_libraries_are_named,
        a_library_that_is_opened_can_take_the_programs_memory,
        a_pointer_into_the_cxx_library_is_found,
    ];
    trials.extend(HOLDERS.map(|(name, before, after, cause)| {
        Trial::test(format!("snapshots::refusals::{}", name.replace(' ', "_")), move || {
            let folder = built(name, &holder(before, after));
            let outcome =
                run(&folder, 20, &["guest.bc"]).says(0, &["cannot pause: ", cause, "runs on"]);
            add_up(&[outcome], &natively(&folder, &[]));
            assert!(!folder.join("saved").exists());
            Ok(())
        })
    }));
    trials
}

fn a_socket_that_is_closed_is_no_obstacle() {
    let folder = built("closed socket", &holder("close(socket(AF_UNIX, SOCK_STREAM, 0));", ""));
    add_up(
        &[run(&folder, 20, &["guest.bc"]), resume(&folder, &["saved"])],
        &natively(&folder, &[]),
    );
}

fn a_pause_waits_for_native_frames() {
    let sorting = r#"int order(const void *, const void *), all[50] = {3, 1, 2};
        qsort(all, 50, 4, order); printf("sorted %d\n", all[49]);"#;
    let order = "int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }";
    let folder = built("native frames", &(holder(sorting, "") + order));
    let first = run(&folder, 20, &["guest.bc"]).says(PAUSED, &[]);
    assert_eq!(first.stdout, "sorted 3\n");
    add_up(&[first, resume(&folder, &["saved"])], &natively(&folder, &[]));
}

fn native_libraries_are_named() {
    let main = holder("void take(void *); take(malloc(9));", "");
    let folder = folder(
        "library",
        &[("main.c", &main), ("take.c", "void free(void *); void take(void *p) { free(p); }")],
    );
    run_with(&folder, "clang-19 -w -c -emit-llvm main.c", &folder);
    run_with(&folder, "clang-19 -shared -fPIC take.c -o libtake.so", &folder);
    let outcome = run(&folder, 20, &["--lib", "libtake.so", "main.bc"]);
    assert_eq!(outcome.says(0, &["linked with", "libtake.so"]).stdout, "done\nbye\n");
}

fn a_library_that_is_opened_can_take_the_programs_memory() {
    let opening = r#"void *dlopen(), *dlsym(); char *text = malloc(9); sprintf(text, "kept");
        char *(*grow)(char *) = dlsym(dlopen("./libgrow.so", 2), "grow"); text = grow(text);"#;
    let folder = built("plugin", &holder(opening, "puts(text); free(text);"));
    let library = "#include <stdlib.h>\nvoid *grow(void *text) { return realloc(text, 9999); }";
    std::fs::write(folder.join("grow.c"), library).unwrap();
    run_with(&folder, "clang-19 -shared -fPIC grow.c -o libgrow.so", &folder);
    add_up(&[run(&folder, 20, &["guest.bc"]).says(0, &["`dlopen`"])], &natively(&folder, &[]));
}

/// It is found only once the frames have been taken, so they go on in the same process.
fn a_pointer_into_the_cxx_library_is_found() {
    let source = r#"#include <cstdio>
        #include <typeinfo>
        int main() {
            const char *volatile name = typeid(int).name();
            for (volatile int i = 0; i < 99; i++) {}
            std::puts(name);
        }"#;
    let folder = folder("type name", &[("main.cpp", source)]);
    run_with(&folder, "clang++-19 -w -c -emit-llvm main.cpp", &folder);
    let outcome = run(&folder, 20, &["main.bc"]);
    assert_eq!(outcome.says(0, &["holds a pointer into the C++ library"]).stdout, "i\n");
}
