fn main() -> std::process::ExitCode {
    rollout_guard::run()
}
