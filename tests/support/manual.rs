//! The manual's pages, and a shell that runs their examples as a reader would.

use std::path::Path;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::signing::Files;
use super::{PATIENCE, Ran, binary, project};

/// Programs whose examples build the project, or need a system that the tests don't have.
const NOT_RUN: [&str; 9] = ["cargo", "scripts/", ".ci/", "python3 -m venv", "docker", "helm", "kubectl", "curl", "jq"];

const PRELUDE: &str = r#"
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
until_ready() {
  : >server.log
  "$@" 2>server.log &
  until grep -q ' ready$' server.log; do
    kill -0 $! || { cat server.log >&2; return 1; }
    sleep 0.05
  done
  kill $!
  wait $!
}
set -x
"#;

pub struct Page {
    pub path: String,
    pub text: String,
}

/// One command of an `sh` or `console` block.
#[derive(Default)]
pub struct Example {
    pub command: String,
    comment: String,
    /// What a `console` block shows after it.
    output: String,
}

pub fn pages() -> Vec<Page> {
    let in_folder = |folder: &'static str| {
        let names = std::fs::read_dir(project(folder)).unwrap().map(|it| it.unwrap().file_name());
        names.map(move |name| format!("{folder}{}", name.display())).filter(|path| path.ends_with(".md"))
    };
    let folders = ["", "docs/", "docs/guides/", "docs/reference/", "samples/"];
    folders.into_iter().flat_map(in_folder).map(|path| Page::read(&path)).collect()
}

impl Page {
    pub fn read(path: &str) -> Self {
        Self { path: path.into(), text: std::fs::read_to_string(project(path)).unwrap() }
    }

    fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    /// Where its links and images lead.
    pub fn links(&self) -> impl Iterator<Item = String> {
        self.events().filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
            _ => None,
        })
    }

    pub fn headings(&self) -> impl Iterator<Item = String> {
        self.elements().into_iter().filter(|(tag, _)| matches!(tag, Tag::Heading { .. })).map(|(_, text)| text)
    }

    /// Each heading and block of code, with its text.
    fn elements(&self) -> Vec<(Tag<'_>, String)> {
        let mut elements = Vec::new();
        let mut events = self.events();
        while let Some(event) = events.next() {
            let Event::Start(tag @ (Tag::Heading { .. } | Tag::CodeBlock(_))) = event else { continue };
            let mut text = String::new();
            for event in events.by_ref().take_while(|event| *event != Event::End(tag.to_end())) {
                if let Event::Text(part) | Event::Code(part) = event {
                    text += &part;
                }
            }
            elements.push((tag, text));
        }
        elements
    }

    /// The examples that a test can run, in order.
    pub fn examples(&self) -> Vec<Example> {
        let mut examples: Vec<Example> = Vec::new();
        for (tag, text) in self.elements() {
            let Tag::CodeBlock(CodeBlockKind::Fenced(language)) = tag else { continue };
            for line in text.replace("\\\n", "").trim_end().lines() {
                match (&*language, line.strip_prefix("$ ")) {
                    ("sh", _) => examples.push(Example::of(line)),
                    ("console", Some(line)) => examples.push(Example::of(line)),
                    ("console", None) => examples.last_mut().unwrap().output += &format!("{line}\n"),
                    _ => {}
                }
            }
        }
        examples.retain(Example::can_run);
        examples
    }

    pub fn runs(&self, words: &str) -> bool {
        self.examples().iter().any(|example| example.command.contains(words))
    }

    pub fn needs_kafka(&self) -> bool {
        self.examples().iter().any(Example::names_kafka)
    }
}

impl Example {
    fn of(line: &str) -> Self {
        let line = format!(" {line}");
        let (command, comment) = line.split_once(" # ").unwrap_or((&line, ""));
        Self { command: command.trim().into(), comment: comment.into(), ..Self::default() }
    }

    fn can_run(&self) -> bool {
        let words: Vec<_> = self.command.split_whitespace().skip_while(|word| word.contains('=')).collect();
        !words.is_empty() && !NOT_RUN.iter().any(|program| words.join(" ").starts_with(program))
    }

    fn names_kafka(&self) -> bool {
        ["--brokers", "--config", "PRECEDENT_BROKERS", "PRECEDENT_CONFIG"].iter().any(|it| self.command.contains(it))
    }

    /// The command, made to end. It must exit with 0, or as its comment says with "exits with N".
    fn script(&self) -> String {
        let command = &self.command;
        let serves = ["precedent run", "precedent match "].iter().any(|server| command.starts_with(server));
        if serves && !command.ends_with('&') {
            format!("until_ready {command}")
        } else if command.contains("--follow") || command.contains("--serve") {
            format!("{command} --help")
        } else if let Some((_, status)) = self.comment.split_once("exits with ") {
            format!("{command} || [ $? = {} ]", &status[..1])
        } else if command.starts_with("precedent audit access") {
            // A span that has yet to end is incomplete.
            format!("{command} || [ $? = 3 ]")
        } else {
            command.clone()
        }
    }
}

/// A folder that looks like the checkout, with the files that examples take a reader to have.
pub struct Shell {
    pub files: Files,
    pub bash: Command,
    /// Made-up names and addresses in the examples, and what stands in for each.
    pub stand_ins: Vec<(&'static str, String)>,
}

impl Shell {
    pub fn new() -> Self {
        let files = Files::new();
        let folder = files.0.path();
        for name in ["config", "docs", "examples", "samples"] {
            std::os::unix::fs::symlink(project(name), folder.join(name)).unwrap();
        }
        let policy = std::fs::read_to_string(project("config/policy.toml")).unwrap();
        let without_prohibitions = policy.split("\n\n").filter(|section| !section.contains("[[prohibitions]]"));
        files.text("new.toml", without_prohibitions.collect::<Vec<_>>().join("\n\n"));
        files.text("policy.toml", &policy);

        let binary = binary();
        let installed = Path::new(binary.get_program()).parent().unwrap().display();
        let mut bash = Command::new("timeout");
        bash.args([&PATIENCE.as_secs().to_string(), "bash", "examples.sh"]).current_dir(folder).env_clear();
        bash.env("PATH", format!("{installed}:{}", std::env::var("PATH").unwrap()));
        bash.env("USER", "on-call").env("PRECEDENT_HTTP", "127.0.0.1:0");
        Self { files, bash, stand_ins: Vec::new() }
    }

    /// Runs a page's examples in one shell. Those that read only files must print what the page shows.
    pub fn follow(mut self, page: &Page) {
        let examples = page.examples();
        let script: String = examples.iter().map(|example| example.script() + "\n").collect();
        let script = self.stand_ins.iter().fold(script, |script, (made_up, real)| script.replace(made_up, real));
        assert!(!script.contains("localhost"), "{} names a server that is not the test's:\n{script}", page.path);
        self.files.text("examples.sh", format!("{PRELUDE}{script}"));
        let ran = Ran::of(&mut self.bash, b"");
        assert_eq!(ran.status, 0, "{}\n{}\n{}", page.path, ran.stdout, ran.stderr);
        for shown in examples.iter().filter(|example| !example.names_kafka()).map(|example| &example.output) {
            assert!(ran.stdout.contains(shown), "{} shows\n{shown}\nbut the output is\n{}", page.path, ran.stdout);
        }
    }
}
