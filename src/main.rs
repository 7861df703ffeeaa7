//! The `astable` command.

// Loading the unwinder as a shared library would add several percent to a small run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    let program = std::env::current_exe().map_or("astable".into(), Into::into);
    astable::cli::main(vec![program], std::env::args_os().skip(1).collect()).into()
}
