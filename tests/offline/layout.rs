//! Who may use whom, in `src/` and `benches/`.
//!
//! 1. `core` uses nothing else of ours, and no clap, clock, thread, file or network. `infra` uses only `core`. An app
//!    uses `core` and `infra`, and never another app or `cli`.
//! 2. No two files use each other's items. The one exception is that a file may name a *type* of a `mod.rs` above it,
//!    so that a folder can state its main type at the top and spread the work on it over its files. A function or
//!    constant that they share needs a file of its own.
//! 3. Nothing depends on the feature `service`: the library and the binary are two crates.
//!
//! A file uses an item if it names it: in a `use`, or by a path in code or in a macro's arguments. A re-exported name
//! counts for the file that defines it. Method calls name no file, and unit tests are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

use crate::support::project;

/// With every path that starts so.
const NOT_IN_CORE: [&str; 17] = [
    "clap",
    "rdkafka",
    "sled",
    "tempfile",
    "tokio",
    "ureq",
    "std::env",
    "std::fs",
    "std::net",
    "std::os",
    "std::process",
    "std::thread",
    "std::time::Instant",
    "std::time::SystemTime",
    "std::time::UNIX_EPOCH",
    "jiff::Timestamp::now",
    "jiff::Zoned::now",
];

/// The segments of a path in code, or of a module from the project's root, such as `src`, `apps`, `web`.
type Segments = Vec<String>;

/// What one file defines and names.
#[derive(Default)]
struct Source {
    file: String,
    types: BTreeSet<String>,
    /// Functions, constants and statics.
    values: BTreeSet<String>,
    /// Each name that a `use` brings in, and its path.
    imports: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// Every path that it names, but for those that it only re-exports.
    paths: BTreeSet<Segments>,
    has_feature_gate: bool,
}

impl Source {
    fn parse(file: &str, text: &str) -> Self {
        let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}"));
        let has_feature_gate = text.replace(char::is_whitespace, "").contains(r#"feature="service""#);
        let mut source = Self { file: file.into(), has_feature_gate, ..Self::default() };
        for item in &syntax.items {
            match item {
                Item::Struct(it) => source.types.insert(it.ident.to_string()),
                Item::Enum(it) => source.types.insert(it.ident.to_string()),
                Item::Trait(it) => source.types.insert(it.ident.to_string()),
                Item::Type(it) => source.types.insert(it.ident.to_string()),
                Item::Fn(it) => source.values.insert(it.sig.ident.to_string()),
                Item::Const(it) => source.values.insert(it.ident.to_string()),
                Item::Static(it) => source.values.insert(it.ident.to_string()),
                _ => false,
            };
        }
        source.visit_file(&syntax);
        source
    }

    fn add_use(&mut self, mut path: Segments, tree: &UseTree, is_export: bool) {
        let (original, alias) = match tree {
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
            UseTree::Glob(_) => {
                self.paths.insert(path.clone());
                return self.globs.push(path);
            }
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.add_use(path, &it.tree, is_export);
            }
            UseTree::Group(it) => return it.items.iter().for_each(|tree| self.add_use(path.clone(), tree, is_export)),
        };
        if original != "self" {
            path.push(original.to_string());
        }
        // Passing on a child's name is no use of it.
        if !is_export || ["crate", "super"].contains(&&*path[0]) || is_banned_in_core(&path) {
            self.paths.insert(path.clone());
        }
        self.imports.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }

    /// A macro's arguments need not be Rust, so paths are picked from the tokens.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut path = Segments::new();
        let mut colons = 0;
        for token in tokens {
            if matches!(&token, TokenTree::Punct(it) if it.as_char() == ':') {
                colons += 1;
                continue;
            }
            let goes_on = colons == 2 && matches!(token, TokenTree::Ident(_));
            colons = 0;
            if !goes_on {
                self.paths.insert(std::mem::take(&mut path));
            }
            match token {
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                _ => {}
            }
        }
        self.paths.insert(path);
    }
}

impl Visit<'_> for Source {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Segments::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }

    /// Such as the names in a `derive`.
    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.add_tokens(list.tokens.clone());
    }

    /// The path in `pub(in crate::apps)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn is_banned_in_core(path: &[String]) -> bool {
    let path = path.join("::") + "::";
    NOT_IN_CORE.iter().any(|banned| path.starts_with(&format!("{banned}::")))
}

/// What a path leads to.
enum Target {
    Module(Segments),
    Item(Segments, String),
    /// Another crate's, or a local name.
    Outside(Segments),
}

struct Tree(BTreeMap<Segments, Source>);

impl Tree {
    fn parse(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let module = |file: &str| {
            let segments = file.trim_end_matches(".rs").split('/');
            segments.filter(|it| !["mod", "lib", "main"].contains(it)).map(String::from).collect()
        };
        let parse = |file: &str, text: &str| (module(file), Source::parse(file, text));
        Self(files.iter().map(|(file, text)| parse(file.as_ref(), text.as_ref())).collect())
    }

    fn resolve(&self, module: &[String], path: &[String]) -> Target {
        let Some((first, rest)) = path.split_first() else { return Target::Module(module.into()) };
        let name = first.trim_start_matches("r#");
        let child = [module, &[name.into()]].concat();
        let Some(source) = self.0.get(module) else { return Target::Module(module.into()) };
        // `mod page; pub use page::page;` gives one name to a module and a function.
        let import = source.imports.get(first).filter(|import| import[0] != *first || rest.is_empty());
        let import = import.filter(|import| import.len() > 1 || import[0] != *first);
        match name {
            "crate" if module[0] == "src" && layer(module) != "core" => self.resolve(&module[..1], rest),
            "crate" => self.resolve(&module[..2], rest),
            "precedent" if !rest.is_empty() => self.resolve(&["src".into(), "core".into()], rest),
            "super" => self.resolve(&module[..module.len() - 1], rest),
            "self" => self.resolve(module, rest),
            _ if source.types.contains(name) || (rest.is_empty() && source.values.contains(name)) => {
                Target::Item(module.into(), name.into())
            }
            _ if import.is_some() => self.resolve(module, &[import.unwrap(), rest].concat()),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            _ => self.through_glob(module, name).unwrap_or_else(|| Target::Outside(path.into())),
        }
    }

    fn through_glob(&self, module: &[String], name: &str) -> Option<Target> {
        self.0[module].globs.iter().filter(|glob| glob[0] != name).find_map(|glob| {
            let Target::Module(from) = self.resolve(module, glob) else { return None };
            let source = self.0.get(&from)?;
            let has_it = source.types.contains(name) || source.values.contains(name);
            (has_it || source.imports.contains_key(name)).then(|| self.resolve(&from, &[name.into()]))
        })
    }

    /// One line for each breach of the rules.
    fn breaches(&self) -> BTreeSet<String> {
        let mut breaches = BTreeSet::new();
        let mut uses = BTreeMap::<(&str, &str), BTreeSet<String>>::new();
        for (module, source) in &self.0 {
            let file = &*source.file;
            if source.has_feature_gate {
                breaches.insert(format!("{file} depends on the feature service"));
            }
            for path in source.paths.iter().filter(|path| !path.is_empty()) {
                let (used, name) = match self.resolve(module, path) {
                    Target::Item(used, name) => (used, Some(name)),
                    Target::Module(used) => (used, None),
                    Target::Outside(path) => {
                        if layer(module) == "core" && path.len() > 1 && is_banned_in_core(&path) {
                            breaches.insert(format!("{file} may not use {}", path.join("::")));
                        }
                        continue;
                    }
                };
                if !may_use(module, &used) {
                    breaches.insert(format!("{file} may not use {}", used.join("/")));
                }
                let (Some(name), Some(other)) = (name, self.0.get(&used)) else { continue };
                let is_type_from_above = module.starts_with(&used) && other.types.contains(&name);
                if used != *module && !is_type_from_above {
                    uses.entry((file, &other.file)).or_default().insert(name);
                }
            }
        }
        for (&(one, other), names) in uses.iter().filter(|((one, other), _)| one < other) {
            if let Some(back) = uses.get(&(other, one)) {
                breaches.insert(format!("{one} uses {names:?} of {other}, which uses {back:?}"));
            }
        }
        breaches
    }
}

/// `core`, `infra`, `apps` or `cli`. Empty for `main.rs` and the benchmarks.
fn layer(module: &[String]) -> &str {
    if let [root, layer, ..] = module
        && root == "src"
    {
        layer
    } else {
        ""
    }
}

fn may_use(user: &[String], used: &[String]) -> bool {
    match (layer(user), layer(used)) {
        ("core", "core") | ("infra", "core" | "infra") | ("apps", "core" | "infra") => true,
        ("apps", "apps") => user.get(2).is_none_or(|app| used.get(2) == Some(app)),
        ("core" | "infra" | "apps", _) => false,
        _ => true,
    }
}

fn rust_files(path: &Path) -> Vec<(String, String)> {
    if let Ok(entries) = std::fs::read_dir(path) {
        return entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect();
    }
    let file = path.strip_prefix(project("")).unwrap().to_str().unwrap();
    Vec::from_iter(file.ends_with(".rs").then(|| (file.into(), std::fs::read_to_string(path).unwrap())))
}

#[test]
fn the_source_keeps_to_its_layout() {
    let files = [rust_files(&project("src")), rust_files(&project("benches"))].concat();
    assert!(files.iter().any(|(file, _)| file == "src/core/lib.rs"));
    let breaches = Vec::from_iter(Tree::parse(&files).breaches());
    assert!(breaches.is_empty(), "\n{}", breaches.join("\n"));
}

/// The breaches in a small project that has none, once these files are added or replaced.
fn breaches_with(files: &[(&str, &str)]) -> Vec<String> {
    let sound = [
        ("src/main.rs", "fn main() { cli::run() }"),
        ("src/core/lib.rs", "use std::time::Duration; pub fn decide() {}"),
        ("src/infra/mod.rs", "pub fn now() { precedent::decide(); std::time::Instant::now(); }"),
        ("src/apps/mod.rs", ""),
        ("src/apps/web/mod.rs", "pub use one::One; pub use two::Two; pub fn serve() { crate::infra::now() }"),
        ("src/apps/web/one.rs", "pub struct One;"),
        ("src/apps/web/two.rs", "pub struct Two(super::One);"),
        ("src/apps/audit/mod.rs", ""),
        ("src/cli/mod.rs", "pub fn run() { crate::apps::web::serve() }"),
    ];
    Vec::from_iter(Tree::parse(&[&sound, files].concat()).breaches())
}

#[test]
fn a_use_of_the_wrong_layer_is_caught() {
    assert_eq!(breaches_with(&[]), [""; 0]);
    for (file, text, used) in [
        ("src/core/a.rs", "use clap::Parser;", "clap::Parser"),
        ("src/core/a.rs", "#[derive(clap::ValueEnum)] enum A {}", "clap::ValueEnum"),
        ("src/core/a.rs", "pub use std::{fmt, fs::File};", "std::fs::File"),
        ("src/core/a.rs", "use std::net::*;", "std::net"),
        ("src/core/a.rs", "use std::time; fn a() { time::Instant::now(); }", "std::time::Instant::now"),
        ("src/core/a.rs", "use jiff::Timestamp as T; fn a() { T::now(); }", "jiff::Timestamp::now"),
        ("src/core/a.rs", "fn a() { assert!(std::thread::panicking()); }", "std::thread::panicking"),
        ("src/infra/a.rs", "use crate::apps::web::One;", "src/apps/web/one"),
        ("src/infra/a.rs", "fn a() { crate::cli::run() }", "src/cli"),
        ("src/apps/audit/a.rs", "fn a() { super::super::web::serve() }", "src/apps/web"),
        ("src/apps/audit/a.rs", "fn a() { html! { p { (crate::cli::run()) } } }", "src/cli"),
    ] {
        assert_eq!(breaches_with(&[(file, text)]), [format!("{file} may not use {used}")]);
    }
}

#[test]
fn two_files_that_use_each_other_are_caught() {
    let expected = r#"src/apps/web/one.rs uses {"Two"} of src/apps/web/two.rs, which uses {"One"}"#;
    for text in [
        "use super::two::Two;",
        "use crate::apps::web::Two as Other;",
        "use super::two; fn a(_: two::Two) {}",
        "use super::*; fn a(_: Two) {}",
        "fn a() { vec![super::Two::new()]; }",
    ] {
        assert_eq!(breaches_with(&[("src/apps/web/one.rs", &format!("pub struct One; {text}"))]), [expected], "{text}");
    }
    let bench = [
        ("benches/b/main.rs", ""),
        ("benches/b/x.rs", "fn x() { crate::y::y() }"),
        ("benches/b/y.rs", "fn y() { crate::x::x() }"),
    ];
    assert_eq!(breaches_with(&bench), [r#"benches/b/x.rs uses {"y"} of benches/b/y.rs, which uses {"x"}"#]);
}

#[test]
fn a_file_may_name_the_types_of_its_parent_but_not_its_functions() {
    let parent = ("src/apps/audit/mod.rs", "pub struct Audit(part::Part); fn shared() {}");
    let with_part = |text| breaches_with(&[parent, ("src/apps/audit/part.rs", text)]);
    assert_eq!(with_part("pub struct Part; impl super::Audit {}"), [""; 0]);
    assert_eq!(
        with_part("pub struct Part; use super::shared;"),
        [r#"src/apps/audit/mod.rs uses {"Part"} of src/apps/audit/part.rs, which uses {"shared"}"#]
    );
}

#[test]
fn a_feature_gate_is_caught() {
    for gate in [r#"cfg(feature = "service")"#, r#"cfg_attr(all(unix, feature="service"), inline)"#] {
        let breaches = breaches_with(&[("src/core/a.rs", &format!("#[{gate}] fn a() {{}}"))]);
        assert_eq!(breaches, ["src/core/a.rs depends on the feature service"]);
    }
}
