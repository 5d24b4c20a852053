//! The `muslin` binary.

fn main() -> std::process::ExitCode {
    let program = std::env::current_exe().unwrap_or_else(|_| "muslin".into());
    muslin::cli::main(&[program.into()], std::env::args_os()).into()
}
