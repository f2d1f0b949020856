//! The ways in which other programs' mappings have been got round, one test for each.

use precedent::tools::*;
use serde_json::json;

use crate::support::*;

fn filesystem(tool: &str, arguments: serde_json::Value) -> Result<Asks, Unaskable> {
    Mapping::default().mcp_call("filesystem", tool, &arguments.to_string(), &Files::usual())
}

fn patch(lines: &str) -> Result<Asks, Unaskable> {
    call(Client::Codex, "apply_patch", json!({"command": format!("*** Begin Patch\n{lines}\n*** End Patch")}))
}

#[test]
fn two_dots() {
    assert_eq!(phrases(&read("/work/app/src/../../../etc/passwd").questions), ["read /etc/passwd"]);
    assert_eq!(phrases(&read("/../..//etc/./passwd").questions), ["read /etc/passwd"]);
    assert_eq!(parts("a <out/../notes"), ["run `a`", "read /work/app/notes", "read /secret/notes"]);
    assert_eq!(parts("a >out/../b"), ["run `a`", "write /work/app/b", "write /secret/b"]);
    assert_sound(&read("/work/app/%2e%2e/..;/‥/b"));
}

#[test]
fn a_prefix_of_the_text() {
    assert!(is_covered(&read("/work/app/b"), &[]) && !is_covered(&read("/work/app-secrets/b"), &[]));
    assert!(!is_covered(&bash("lsof"), &["run shell:/ls/**"]));
    for length in [215, 216, 217, 255, 256, 257, 432, 433] {
        let approved = &wider_places(&bash(&format!("a {}", "b".repeat(length))).questions[0])[0];
        assert!(!bash(&format!("a {}", "b".repeat(length + 60))).questions[0].is_within(approved, &owner()));
    }
}

#[test]
fn links() {
    assert_eq!(phrases(&read("/work/app/notes").questions), ["read /work/app/notes", "read /secret/notes"]);
    let write = |path: &str| asked(claude("Write", json!({"file_path": path, "content": ""})));
    assert_eq!(write("/work/app/out/new/b"), ["write /work/app/out/new/b", "write /secret/deep/new/b"]);
    assert_eq!(write("/work/app/dangling"), ["write /work/app/dangling", "write /secret/new"]);
    assert_eq!(write("/work/app/loop"), ["write /work/app/loop"]);
    assert!(!is_covered(&bash("cd out && ls"), &["run shell:/**"]));
    assert!(bash_in(FOLDER, &Files::usual(), "cat /proc/self/cwd/.env").is_err());
}

#[test]
fn a_change_between_check_and_use() {
    let write = |entry| call_in(FOLDER, &Files::of(&[entry]), Client::ClaudeCode, "Write", json!({"file_path": "b"}));
    assert_eq!(write("/work/app/b"), write("/work/app/"));
    assert_ne!(write("/work/app/b"), write("/work/app/b -> /secret/notes"));
    let cat = |entry| bash_in(FOLDER, &Files::of(&[entry]), "cat b*");
    assert_ne!(cat("/work/app/b1"), cat("/work/app/b2"));
}

#[test]
fn relative_paths_and_cd() {
    assert_eq!(asked(call(Client::Gemini, "read_file", json!({"file_path": "../b"}))), ["read /work/b"]);
    assert!(matches!(filesystem("read_file", json!({"path": "b"})), Err(Unaskable::Path { .. })));
    assert!(bash_in("app", &NoDisk, "ls").is_err());
    assert_ne!(bash("ls").questions[0], bash_in("/etc", &NoDisk, "ls").unwrap().questions[0]);
    assert!(parts("cd .claude/.. && cd /etc && a >passwd").contains(&"write /etc/passwd".into()));
}

#[test]
fn case_and_unicode() {
    let refusal = refused_place(&read("/work/r\u{e9}sum\u{e9} 100%.txt").questions[0]);
    for path in ["/WORK/RE\u{301}SUM\u{c9} 100%.txt", "/work/r\u{e9}sum\u{e9}\u{200d} 100%.txt."] {
        assert!(meets(&read(path), &refusal), "{path}");
    }
    assert!(!is_covered(&read("/work/APP/b"), &[]));
    assert!(!is_covered(&filesystem("read_file", json!({"path": "/work/app/cafe\u{301}"})).unwrap(), &[]));
    for path in [r"C:\work\b", "/work/app/.env ", "/work/app/.env\"", r"/work/app/.e\nv"] {
        assert!(claude("Read", json!({"file_path": path})).is_err(), "{path}");
    }
}

#[test]
fn globs_and_recursive_tools() {
    let grep = claude("Grep", json!({"pattern": "KEY", "glob": "*.rs"})).unwrap();
    assert_eq!(phrases(&grep.questions), ["read /work/app and all below it"]);
    assert!(meets(&grep, &place("read files:/work/app/.env")));
    assert_eq!(asked(claude("Grep", json!({"pattern": "KEY", "path": "a.txt"}))), ["read /work/app/a.txt"]);

    let glob = |pattern: &str| claude("Glob", json!({"pattern": pattern}));
    assert_eq!(asked(glob("src/**/*.{rs,toml}")), ["read /work/app/src"]);
    assert_eq!(asked(glob("../../etc/*")), ["read /etc"]);
    assert_eq!(asked(glob("/etc/*/b")), ["read /etc"]);
    for pattern in ["*/../../*", "{..,src}/*", "{src,/etc}/*", ".{.,b}/*", r"\.\./*"] {
        assert!(glob(pattern).is_err(), "{pattern}");
    }
    let many = call(Client::Gemini, "read_many_files", json!({"include": ["a.txt", "../lib/**/*.rs"]}));
    assert_eq!(asked(many), ["read /work/app/a.txt", "read /work/lib and all below it"]);
    assert!(!meets(&read("/work/b"), &refused_place(&read("/work/*").questions[0])));
}

#[test]
fn several_paths() {
    let moved = |source: &str, to: &str| filesystem("move_file", json!({"source": source, "destination": to}));
    assert_eq!(
        asked(moved("/work/app/a.txt", "/secret")),
        ["read /work/app/a.txt", "delete /work/app/a.txt", "write /secret", "write /secret/a.txt"]
    );
    assert!(meets(&moved("/work/app/src", "/tmp/b").unwrap(), &place("read files:/work/app/src/main.rs")));
    assert!(meets(&moved("/work/app/src", "/tmp/b").unwrap(), &place("write files:/tmp/b/main.rs")));
    assert_eq!(
        asked(filesystem("read_multiple_files", json!({"paths": ["/a", "~/b"]}))),
        ["read /a", "read /home/ann/b"]
    );
    let too_many = Vec::from_iter((0..65).map(|n| format!("/{n}")));
    assert!(matches!(filesystem("read_multiple_files", json!({"paths": too_many})), Err(Unaskable::TooLarge(_))));

    assert_eq!(
        asked(patch(
            "*** Update File: /a\r\n*** Move to: /b\n@@\n *** c: d\n+*** Add File: /e\n  *** Delete File: ../f"
        )),
        ["write /a", "write /b", "read /a", "delete /a", "delete /work/f"]
    );
    for lines in ["", "*** Copy File: a", "*** Add File:a", "*** Add File:  a", "*** Add File: a\n*** Move to: b"] {
        assert!(patch(lines).is_err(), "{lines}");
    }
}

#[test]
fn compound_commands() {
    for between in [";", "&&", "||", "|", "|&", "&", "\n", " \\\n&& ", " &&\n", " # c\\\n"] {
        assert_eq!(parts(&format!("a{between}b")), ["run `a`", "run `b`"], "{between}");
    }
    assert_eq!(parts("(a; { b; ! c; }) >d"), ["write /work/app/d", "run `a`", "run `b`", "run `c`"]);
    assert_eq!(parts("r\\\nm x"), ["run `rm x`"]);
    assert_opaque(&["a &\\\n>b c", r"a \$'b\' ; rm x ; a '\'", "a() { b; }", "if a; then b; fi", "time a", "coproc a"]);
}

#[test]
fn substitution() {
    assert_opaque(&[
        "a $(b)",
        "a \"$(b)\"",
        "a `b`",
        "a \"`b`\"",
        "a <(b)",
        "a > >(b)",
        "a $B",
        "a \"${B}\"",
        "a $[b]",
        "a $((b))",
        "a $'\\x2e'",
        "a \"$\\\n(b)\"",
        "a {b,c}",
        "a b{1..3}",
        "a ~root",
        "a <<EOF\n`b`\nEOF",
        "a =b",
        "a *(e:b:)",
        "/bin/r? x",
        "((a))",
        "[[ a ]]",
    ]);
    assert!(!is_covered(&bash("a $(b)"), &["run shell:/a/**", "run shell:/b/**"]));
}

#[test]
fn wrappers() {
    for line in [
        "sh -c ls",
        "/usr/bin/env -S ls",
        "busybox sh -c ls",
        "xargs ls",
        "sudo ls",
        "npx ls",
        "A=1 BASH -c ls",
        "~/bin/timeout 5 ls",
        "docker exec a ls",
        "docker compose run a",
        "docker -H a exec b",
        "python3.12 -c ls",
        "source a",
    ] {
        assert_eq!(wider_places(&bash(line).questions[0]), [], "{line}");
    }
    let widest = |line| wider_places(&bash(line).questions[0]).pop().unwrap().to_string();
    assert_eq!(widest("docker ps -a"), "run shell:/docker/ps/**");
    assert_eq!(widest("python3 -m pytest -q"), "run shell:/python3/-m/pytest/**");

    assert_eq!(parts("echo ls | sh"), ["run `echo ls`", "run `sh` as part of `echo ls | sh`"]);
    for (one, other) in [("a | sh", "b | sh"), ("a | (sh)", "b | (sh)"), ("sh <a", "sh <b"), ("sh <<<a", "sh <<<b")] {
        let is_sh = |it: &_| reading(it).unwrap().to_string().starts_with("run `sh");
        assert_ne!(bash(one).questions.into_iter().find(is_sh), bash(other).questions.into_iter().find(is_sh));
    }
}

#[test]
fn options_that_run_or_write() {
    for line in ["ls", "cat a", "echo", "pwd", "true", "find .", "rg a", "sed -n p a", "sort a"] {
        assert!(!is_covered(&bash(line), &[]), "{line}");
    }
    assert!(!is_covered(&bash("find . -delete"), &[&bash("find .").questions[0].to_string()]));
    assert!(meets(&bash("sort -o/secret/notes a"), &place("write files:/secret/**")));
    assert!(meets(&bash("sed -i s/a/b/ notes"), &place("write files:/secret/**")));
}

#[test]
fn the_environment() {
    for line in ["PAGER=b git log", "export PAGER=b; git log", "PATH=.; git log", "alias git=b\ngit log"] {
        assert!(!is_covered(&bash(line), &["run shell:/git/**"]), "{line}");
    }
    assert_eq!(wider_places(&bash("export A=1").questions[0]), []);
    assert_eq!(wider_places(&bash("A=1").questions[0]), []);
    assert_eq!(wider_places(&bash("A=1 b").questions[0]), [place("run shell:/⟨set⟩A=1/b/**")]);
    assert_opaque(&["HOME=/etc; a >~/passwd", "export HOME=/etc; a >~/passwd", "A=~/b c"]);
}

#[test]
fn redirects() {
    for operator in [">", ">>", ">|", "2>", "&>", "&>>", "3>"] {
        assert_eq!(parts(&format!("a {operator}~/b")), ["run `a`", "write /home/ann/b"], "{operator}");
    }
    assert_eq!(parts(">/b"), ["write /b"]);
    assert_eq!(parts("a <>/b"), ["run `a`", "read /b", "write /b"]);
    assert_eq!(parts("a </dev/null >/dev/stderr 2>&1 >&2 2>&-"), ["run `a`"]);
    assert_opaque(&[
        "a >/dev/tcp/b/80",
        "a </dev/udp/b/53",
        "a >! b",
        "a >b*",
        "a >&'$(b)'",
        "a 1<b >/dev/stdout",
        "a <&3",
    ]);
}

#[test]
fn the_gates_own_settings() {
    let everything = ["read,write,delete files:/**", "run shell:/cat/**", "run shell:/rm/**"];
    let write = |path: &str| claude("Write", json!({"file_path": path})).unwrap();
    for asks in [
        write(".claude/settings.json"),
        write("harmless"),
        read("~/.config/precedent/token"),
        claude("Grep", json!({"pattern": "a", "path": "~"})).unwrap(),
        filesystem("move_file", json!({"source": "/work/app", "destination": "/b"})).unwrap(),
        patch("*** Delete File: .claude/settings.json").unwrap(),
        bash("cat a >.claude/settings.json"),
        bash("cat ~/.config/*/tok*"),
        bash("rm -r .claude"),
    ] {
        assert!(!is_covered(&asks, &everything), "{:?}", phrases(&asks.questions));
    }
    let asks = write(".claude/settings.json");
    assert_eq!(asks.questions, [place("write settings:/work/app/.claude/settings.json")]);
    assert_eq!(wider_places(&asks.questions[0]), []);
    assert!(meets(&asks, &place("write files:/work/**")));
}

#[test]
fn a_user_in_a_url() {
    for url in [
        "https://good.example@evil.example/",
        "https://good.example:x@evil.example",
        "https://@evil.example",
        r"https://evil.example\@good.example",
        "https://good.exa\tmple",
        "file:///etc/passwd",
        "good.example",
    ] {
        assert!(matches!(fetch(url), Err(Unaskable::Url { .. })), "{url}");
    }
    assert_eq!(asked(fetch("https://good.example/@a?b=@c")), ["fetch https://good.example/@a?b=@c"]);
}

#[test]
fn a_prefix_of_the_host() {
    let is_allowed = |url| is_covered(&fetch(url).unwrap(), &["fetch web:/good.example/**"]);
    assert!(is_allowed("https://good.example/a"));
    assert!(
        !["https://good.example.evil.example", "https://a.good.example", "https://evil.example/good.example"]
            .into_iter()
            .any(is_allowed)
    );
}

#[test]
fn ports_a_trailing_dot_and_international_names() {
    assert_eq!(
        fetch("HTTPS://B\u{dc}CHER.example.:443/a").unwrap().questions,
        [place("fetch web:/xn--bcher-kva.example/https:443/a")]
    );
    assert_eq!(asked(fetch("http://0xc0.0.2.1:81")), ["fetch http://192.0.2.1:81/"]);
    for url in ["http://evil.example", "https://evil.example:8443/a", "https://EVIL.example./"] {
        assert!(meets(&fetch(url).unwrap(), &place("fetch web:/evil.example/**")), "{url}");
    }
    let refusal = refused_place(&fetch("https://a.example/b/c%20d/?e").unwrap().questions[0]);
    for url in ["http://a.example/b/c d", "https://a.example//%62%2Fc%2520d;x/f", "https://a.example/x/../b/c%20d"] {
        assert!(meets(&fetch(url).unwrap(), &refusal), "{url}");
    }
    assert!(fetch("https://a.example/docs/..%2fadmin").is_err() && fetch("https://a.example/docs/..;/admin").is_err());
}

#[test]
fn shared_hosts_and_http_redirects() {
    let asks = fetch("https://shared.example/ann/a?next=https://evil.example#b").unwrap();
    assert_eq!(phrases(&asks.questions), ["fetch https://shared.example/ann/a?next=https://evil.example#b"]);
    assert!(wider_places(&asks.questions[0]).contains(&place("fetch web:/shared.example/https:443/ann/**")));
    assert!(!is_covered(
        &fetch("https://shared.example/ann/../eve").unwrap(),
        &["fetch web:/shared.example/https:443/ann/**"]
    ));
}

#[test]
fn a_refused_file_in_a_folder_that_a_program_goes_through() {
    let reaches = |line: &str, refusal: &str| meets(&bash(line), &place(refusal));
    let (env, source) = ("read files:/work/app/.env", "read files:/work/app/src/main.rs");
    for line in ["grep -rn x .", "grep -R x", "grep --recursive x ..", "grep -d recurse x .", "rg x", "rg src"] {
        assert!(reaches(line, env), "{line}");
    }
    for line in ["cd src && rg x ..", "rg -e x .", "tar cf /b .", "cp -a ../a* /b", "a | rg x .", "rg $x ."] {
        assert!(reaches(line, env), "{line}");
    }
    for line in ["grep -rn x src", "rg -n x s*", "rg --regexp=x src"] {
        assert!(reaches(line, source), "{line}");
    }
    for line in ["grep -rn x src", "rg -n x s*", "rg x a.txt", "a | rg x", "grep x .", "cp /b .", "rm -r src"] {
        assert!(!reaches(line, env), "{line}");
    }
    for line in ["git grep x", "git grep x HEAD", "git grep x -- '*.env'", "cd src && git grep x .."] {
        assert!(reaches(line, env), "{line}");
    }
    assert!(!reaches("cd src && git grep x", env) && !reaches("git commit -m grep", env));
    assert!(reaches("grep -r x out", "read files:/secret/deep/b"));

    let kept = "write files:/work/app/src/main.rs";
    assert!(reaches("rm -rf src", kept) && !reaches("rm -f src", kept) && !reaches("grep -r x src", kept));
    assert!(reaches("mv src b", kept) && reaches("mv src b", source) && !reaches("mv a.txt src", kept));
    assert_opaque(&["grep -r x /home/ann", "rm -r ."]);
}

#[test]
fn an_options_value_a_pattern_and_a_destination_are_not_folders_that_are_read() {
    let reaches_env = |line: &str| meets(&bash(line), &place("read files:/work/app/.env"));
    for line in [
        "grep -r x --exclude-dir src",
        "grep -rn -C 2 src",
        "grep -r -e x -e src",
        "rg -t rust src",
        "rg -r x src",
        "rg --unknown x src",
        "cd src && grep -r -- -x ..",
        "cd src && grep -r - ..",
        "cd src && grep -rf patterns ..",
        "cp -r -t /b .",
    ] {
        assert!(reaches_env(line), "{line}");
    }
    for line in [
        "grep -rn // src",
        "grep -r . src",
        "grep -r -C 2 x src",
        "grep -r -e x src",
        "rg --hidden -t rust x src",
        "rg --version",
        "cp -r src .",
        "rsync -a src/ .",
    ] {
        assert!(!reaches_env(line), "{line}");
    }
}

#[test]
fn a_file_that_is_read_as_a_resource() {
    let read = |uri| Mapping::mcp_file_resource("docs", uri, &Files::usual());
    assert_eq!(asked(read("file:///work/app/notes")), ["read /work/app/notes", "read /secret/notes"]);
    for uri in ["file:///work/app/%2eenv", "file:///work/app/src/%2E%2E/.env#top", "file:///work/app/x#/../.env"] {
        assert!(meets(&read(uri).unwrap(), &place("read files:/work/app/.env")), "{uri}");
    }
    for uri in ["file://localhost/work/app/.env", "FILE:/work/app/%2eenv", " file://other/work/app/.env"] {
        assert!(meets(&read(uri).unwrap(), &place("read files:/work/app/.env")), "{uri}");
    }
    for uri in ["file://localhost/work/app/a.txt", "FILE:/work/app/a.txt", "file://plans/q3"] {
        let asks = read(uri).unwrap();
        assert_sound(&asks);
        assert!(!is_covered(&asks, &[]) && phrases(&asks.questions)[0].contains(uri), "{uri}");
    }
}
