//! Runs generated command lines in real bash, in a scratch folder, with nothing on `PATH` but stubs.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;
use precedent::tools::{NoDisk, Reading, reading};

use crate::support::*;

/// `b` fails. `cat` prints its input, and is left out of the record, since it stands for a here-document's text.
const STUBS: [(&str, &str); 4] = [("a", "exit 0"), ("b", "exit 1"), ("c", "exit 0"), ("hidden", "exit 0")];
const RECORD: &str = r#"printf -v line '%q ' "${0##*/}" "$(pwd -P)" "${V-}" "$@"; echo "$line" >&9"#;
const CAT: &str = r#"while IFS= read -r line; do printf '%s\n' "$line"; done"#;

/// No piece starts or ends with a slash or a `~`, and a line has at most 4 commands, so none leaves the scratch folder.
const PROGRAMS: [&str; 20] = [
    "a",
    "a",
    "a",
    "b",
    "b",
    "c",
    "'a'",
    "\\b",
    "V=1 a",
    "V='x y' c",
    "! a",
    "cd sub ",
    "cd .. ",
    "cd none ",
    "echo",
    "printf",
    "test",
    "export",
    "V=2",
    ":",
];
const WORDS: [&str; 30] = [
    "x",
    "hidden",
    "-v",
    "'; hidden'",
    "\"x | hidden\"",
    "'$(hidden)'",
    "'x[$(hidden)]'",
    "\"\\$(hidden)\"",
    "\"\\`hidden\\`\"",
    "\"x\\y$\"",
    "\"x$ $/$.$,$|$)$\\$\"",
    "\\;",
    "''",
    "{}",
    "x=y",
    "é",
    "s?b",
    "2>&1",
    ">out",
    "2>>sub/out",
    "&>out",
    "<in",
    "<<<x",
    "\\\n",
    "# ; hidden\n",
    "<<'E'\n$(hidden)\nE\n",
    "<<-\\E | c\n\t`hidden`\n\tE\n",
    "\"$(cat <<'E'\nit's $(hidden)\n\nE\n)\"",
    "\"$(cat <<'E'\nE)\"; hidden \"\nE\n)\"",
    "$(hidden)",
];
const BETWEEN: [&str; 8] = ["; ", " && ", " || ", " | ", " |& ", " & ", "\n", " &&\n"];
const NOISE: [&str; 24] = [
    "'", "\"", "\\", "\\\n", "\n", "#", "$", "\\$", "`", "(", ")", "{ ", "; }", "[", "]", "&", "|", ";", "<", ">", "2",
    "=", "\r", " hidden ",
];

fn some_line(random: &mut Rng) -> String {
    let mut pieces = Vec::new();
    for _ in 0..random.usize(1..=4) {
        let (open, close) = pick(random, &[("", ""), ("", ""), ("", ""), ("( ", " )"), ("{ ", "\n}")]);
        pieces.extend([open, pick(random, &PROGRAMS)]);
        for _ in 0..pick(random, &[0, 0, 1, 2, 3]) {
            pieces.extend([pick(random, &[" ", " ", " ", "\t", ""]), pick(random, &WORDS)]);
        }
        pieces.extend([close, pick(random, &BETWEEN)]);
    }
    pieces.pop();
    for _ in 0..pick(random, &[0, 0, 1, 2]) {
        pieces.insert(random.usize(..=pieces.len()), pick(random, &NOISE));
    }
    pieces.concat()
}

struct Scratch {
    root: PathBuf,
    bash: PathBuf,
}

impl Scratch {
    fn new(root: &Path) -> Self {
        let paths = std::env::var_os("PATH").unwrap();
        let bash = std::env::split_paths(&paths).map(|it| it.join("bash")).find(|it| it.is_file()).expect("bash");
        fs::create_dir(root.join("stubs")).unwrap();
        let stubs = STUBS.map(|(name, end)| (name, format!("{RECORD}; {end}")));
        for (name, script) in stubs.into_iter().chain([("cat", CAT.into())]) {
            let path = root.join("stubs").join(name);
            fs::write(&path, format!("#!{}\n{script}\n", bash.display())).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        Self { root: root.canonicalize().unwrap(), bash }
    }

    fn fresh_folder(&self) -> String {
        _ = fs::remove_dir_all(self.root.join("0"));
        let folder = self.root.join("0/1/2/3/4");
        fs::create_dir_all(folder.join("sub")).unwrap();
        fs::write(folder.join("in"), "").unwrap();
        folder.to_str().unwrap().to_owned()
    }

    /// Each stub that was started, with its folder, its variable `V` and its arguments.
    fn run(&self, line: &str, folder: &str) -> BTreeSet<String> {
        let mut bash = Command::new(&self.bash);
        bash.args(["--norc", "-c", r#"exec "$0" --norc -c -- "$1" 9>&1 >/dev/null"#]).arg(&self.bash).arg(line);
        bash.env_clear().env("PATH", self.root.join("stubs")).env("HOME", self.root.join("0/1/2/3/4"));
        let output = bash.current_dir(folder).stdin(Stdio::null()).stderr(Stdio::null()).output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn bash_starts_only_the_programs_and_writes_only_the_files_that_were_asked_about() {
    let (mut random, cases) = seeded(250);
    let root = tempfile::tempdir().unwrap();
    let scratch = Scratch::new(root.path());
    let (mut lines, mut starts) = (0, 0);
    for _ in 0..cases {
        let (line, folder) = (some_line(&mut random), scratch.fresh_folder());
        let asks = bash_in(&folder, &NoDisk, &line).unwrap();
        if is_opaque(&asks) {
            continue;
        }
        let started = scratch.run(&line, &folder);
        let asked = phrases(&asks.questions);
        for file in files_in(&scratch.root.join("0")).iter().filter(|it| **it != Path::new(&folder).join("in")) {
            assert!(asked.contains(&format!("write {}", file.display())), "{line:?} wrote {file:?}: {asked:#?}");
        }
        // bash itself says what each command that the owner is shown would start.
        let mut shown = BTreeSet::new();
        for question in asks.questions.iter().filter(|_| !started.is_empty()) {
            if let Some(Reading::Command { text, folder: Some(folder), .. }) = reading(question)
                && Path::new(&folder).starts_with(&scratch.root)
                && Path::new(&folder).is_dir()
            {
                shown.extend(scratch.run(&text, &folder));
            }
        }
        // A line that sets `V` for later commands asks about that apart.
        let sets_v = asked.iter().any(|it| it.starts_with("run `export") || it.starts_with("run `V="));
        let comparable = |start: &String| {
            let words = Vec::from_iter(start.split(' '));
            if sets_v && words[2].starts_with('2') { [&words[..2], &["''"], &words[3..]].concat() } else { words }
                .join(" ")
        };
        let shown = BTreeSet::from_iter(shown.iter().map(comparable));
        assert!(started.iter().all(|it| shown.contains(&comparable(it))), "{line:?} started {started:#?}: {asked:#?}");
        (lines, starts) = (lines + 1, starts + started.len());
    }
    println!("of {cases} lines, {lines} were taken apart and run, and started {starts} programs");
    assert!(lines > cases / 5 && starts > lines / 2);
}
