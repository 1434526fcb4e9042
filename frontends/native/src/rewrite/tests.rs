use super::{files_of, rewrite, tokens};

/// With single spaces between its tokens, and no markers.
fn flat(text: &[u8]) -> String {
    let words: Vec<_> = tokens(text)
        .iter()
        .map(|token| String::from_utf8_lossy(&token.text).into_owned())
        .collect();
    words.join(" ")
}

#[track_caller]
fn assert_merges(device: &str, host: &str, expected: &str) {
    assert_eq!(flat(&rewrite(device.as_bytes(), host.as_bytes())), flat(expected.as_bytes()));
}

#[track_caller]
fn assert_becomes(source: &str, expected: &str) {
    assert_merges(source, source, expected);
}

#[test]
fn a_kernel_names_its_pointers() {
    assert_becomes(
        "template <class T> __mlu_global__ void k(const T *__restrict__ x, pair<int *, int> p, float *, int y[], int n) { f(); }",
        r#"template <class T> void k(const T *__restrict__ x, pair<int *, int> p, float *, int y[], int n)
           { ::tileproof::kernel(__func__, {{"x", x}, {"y", y}, }, [=]() mutable { f(); }); }"#,
    );
    assert_becomes("__mlu_global__ void k(float *x);", "void k(float *x);");
}

#[test]
fn a_launch_calls_its_kernel_first() {
    assert_becomes(
        "void f() { k<a<b>><<<{n >> 1, 1, 1}, type, q>>>(x, g(y)); }",
        "void f() { k<a<b>>(x, g(y)), ::tileproof::launch({n >> 1, 1, 1}, type, q); }",
    );
}

#[test]
fn what_only_looks_like_bang_c_is_left_alone() {
    for source in [
        r#"const char *s = "k<<<a, b>>>(x); __nram__ \" asm(";"#,
        "auto s = R\"x(__mlu_global__ )\" \n k<<<a>>>(b))x\";",
        "friend ostream &operator<<<T>(ostream &, a<b<c<d>>>(e));",
        r#"long f() { asm volatile("rdtsc" : "=a"(low)); return 1'000 + '"'; }"#,
    ] {
        assert_becomes(source, source);
    }
}

#[test]
fn assembly_has_numbered_operands() {
    assert_becomes(
        r#"__mlu_device__ void f() { asm volatile("a %[x], " "%[y];" :: [x] "r"(p + 1), [y] "i"(2) : "memory"); }"#,
        r#"inline __attribute__((internal_linkage)) void f() { ::tileproof::call("asm " "a %0, " "%1;", (p + 1), (2)); }"#,
    );
}

#[test]
fn host_functions_get_the_hosts_constants() {
    let source = |n| {
        format!(
            "const int a = {n};\nconst int b = a;\nint f() {{ return b + s.b + {n}; }}\nstruct S {{ int x[{n}]; }};"
        )
    };
    assert_merges(
        &source(1),
        &source(2),
        "const int a = 1; const int a_tileproof_on_host = 2;
         const int b = a; const int b_tileproof_on_host = a_tileproof_on_host;
         int f() { return b_tileproof_on_host + s.b + 2; } struct S { int x[1]; };",
    );
}

#[test]
fn of_two_branches_the_host_keeps_its_functions_and_the_device_its_types() {
    assert_merges(
        "namespace n {\nint f() { return 1; }\ntypedef int T;\n\n\n\n}",
        "namespace n {\n\n\nint f() { return 2; }\ntypedef long T;\nint main() {}\n}",
        "namespace n { int f() { return 2; } int main() {} typedef int T; }",
    );
}

#[test]
fn tokens_keep_their_lines() {
    let source = b"# 40 \"a.mlu\"\nvoid f() {\n#pragma unroll\nk<<<dim,\ntype>>>(\nx); last; }";
    let rewritten = rewrite(source, source);
    let all = tokens(&rewritten);
    let line_of = |word| all.iter().find(|token| token.is(word)).map(|token| token.at.line);
    assert_eq!(["dim", "type", "x", "last"].map(line_of), [42, 43, 44, 44].map(Some));
}

#[test]
fn markers_name_files_with_escapes() {
    let text = b"# 1 \"a\\\\b \\344\\270\\255.mlu\" 1\n# 1 \"/usr/include/math.h\" 1 3 4\n";
    assert_eq!(files_of(text).collect::<Vec<_>>(), ["a\\b 中.mlu".as_bytes()]);
}
