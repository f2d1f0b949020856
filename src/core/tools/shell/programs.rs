//! What is known of particular programs. None of it permits anything: it only keeps an approval narrow.

/// These run another command that their arguments or their input name, or change what later commands do.
const WRAPPERS: &str = ". alias apply_patch applypatch arch ash at bash batch builtin bunx busybox bwrap caffeinate \
    chroot chrt cmd command csh dash daemonize direnv doas dotenv entr env eval exec expect export fakeroot faketime \
    firejail fish flock gdb gosu gtimeout hyperfine ionice ksh ltrace mksh nice nix-shell nodemon nohup npx nsenter \
    numactl osascript parallel perf pkexec pnpx powershell prlimit proot proxychains pwsh rbash readonly rlwrap \
    runuser screen script set setarch setpriv setsid sg sh source ssh sshpass stdbuf strace su sudo systemd-run \
    taskset tcsh time timeout tmux toybox unbuffer unset unshare uvx valgrind watch watchexec wsl xargs xvfb-run zsh";

/// These are wrappers too, unless a script or a module comes first.
const INTERPRETERS: &str = "lua luajit node nodejs perl php pypy python rscript ruby tclsh";

/// These are wrappers with some of their subcommands.
const WRAPPING_SUBCOMMANDS: [(&str, &str); 5] = [
    ("docker docker-compose podman nerdctl kubectl oc lxc", "exec run debug"),
    ("npm pnpm yarn bun", "exec x dlx"),
    ("uv poetry pipenv pipx pdm hatch conda mamba micromamba pixi rustup nix", "run"),
    ("bundle asdf mise rbenv pyenv ip", "exec"),
    ("deno", "eval"),
];
/// Subcommands that have subcommands of their own, such as `docker compose exec`.
const GROUPS: &str = "compose container netns tool";

/// After these built-ins, the rest of a line may not mean what it says. Some also evaluate their arguments.
const UNFOLLOWED: &str = "alias autoload bind chdir compgen complete coproc declare emulate enable eval exec fc float \
    getopts hash integer let local mapfile nocorrect noglob popd print pushd read readarray repeat setopt shopt trap \
    typeset unsetopt zmodload";
/// These built-ins take the names of variables.
const NAMING: &str = "export readonly unset";
/// These variables change what `~`, `cd` or a pattern means.
const STEERING: &str = "HOME CDPATH PWD GLOBIGNORE BASH_ALIASES BASH_CMDS POSIXLY_CORRECT";

/// These make the files that their words name, so even a plain word that names nothing yet is a file.
const MAKERS: &str = "cp install ln mkdir mkfifo mv rsync tee touch truncate";

pub(super) fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// `/usr/bin/Python3.12` is `python`.
pub(super) fn family(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or(program).to_lowercase();
    let family = name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    if family.is_empty() { name } else { family.to_owned() }
}

pub(super) fn makes_files(program: &str) -> bool {
    lists(MAKERS, &family(program))
}

/// How many of a command's words an approval with any further arguments must fix. `None` for a wrapper.
pub(in crate::tools) fn least_prefix(words: &[&str]) -> Option<usize> {
    let (program, arguments) = words.split_first()?;
    let family = family(program);
    if lists(WRAPPERS, &family) || lists(UNFOLLOWED, &family) {
        return None;
    }
    let is_operand = |word: &str| !word.starts_with(['-', '+']);
    if lists(INTERPRETERS, &family) {
        return match arguments {
            ["-m", _, ..] if family == "python" => Some(3),
            [script, ..] if is_operand(script) && !script.starts_with("/dev/") => Some(2),
            _ => None,
        };
    }
    let Some((_, wrapping)) = WRAPPING_SUBCOMMANDS.iter().find(|(programs, _)| lists(programs, &family)) else {
        return Some(1);
    };
    // After an option, it can't be told which word is the subcommand.
    let groups = arguments.iter().take_while(|word| lists(GROUPS, word)).count();
    arguments.get(groups).filter(|word| is_operand(word) && !lists(wrapping, word)).map(|_| groups + 2)
}

/// Whether bash may find a command in it, as in `RANDOM='a[$(…)]'`, or read later words differently for it.
pub(super) fn is_risky_assignment(text: &str) -> bool {
    let name = text.split(['=', '+']).next().unwrap_or(text);
    text.contains(['$', '`']) || name.contains('[') || lists(STEERING, name)
}

/// Whether this built-in may do more than its words say. `has_glob` is for any of its arguments.
pub(super) fn is_unfollowed(words: &[&str], has_glob: bool) -> bool {
    match words {
        ["command", "-v" | "-V", ..] => false,
        ["builtin" | "command" | "-", ..] => true,
        // `-v` takes the name of a variable, whose subscript is evaluated.
        ["test" | "[", rest @ ..] => has_glob || rest.iter().any(|word| matches!(*word, "-v" | "-R")),
        ["printf", rest @ ..] => {
            // zsh evaluates a number's argument, and with it a command in a subscript.
            let may_run = |word: &&str| word.contains('[') && word.contains(['$', '`']);
            let sets_a_variable =
                rest.first().is_some_and(|it| it.starts_with("-v")) || rest.iter().take(2).any(|it| assigns(it));
            has_glob || sets_a_variable || rest.iter().any(may_run)
        }
        ["jobs", rest @ ..] => !rest.is_empty(),
        ["set", rest @ ..] => !rest.iter().all(|word| is_about_errors(word)),
        ["wait", rest @ ..] => has_glob || rest.iter().any(|word| word.starts_with('-')),
        [program, rest @ ..] if lists(NAMING, program) => has_glob || rest.iter().any(|word| is_risky_assignment(word)),
        [program, ..] => lists(UNFOLLOWED, program) || program.starts_with('%'),
        [] => false,
    }
}

/// Whether a format of `printf` may have `%n`, which sets a variable.
fn assigns(format: &str) -> bool {
    let is_modifier = |c: char| !c.is_ascii_alphabetic() || "hjlLtz".contains(c);
    format.split('%').skip(1).any(|rest| rest.trim_start_matches(|c| c != '\\' && is_modifier(c)).starts_with('n'))
}

fn is_about_errors(option: &str) -> bool {
    match option.strip_prefix(['-', '+']) {
        Some(letters) => letters.chars().all(|c| "euxo".contains(c)),
        None => lists("errexit nounset pipefail xtrace", option),
    }
}
