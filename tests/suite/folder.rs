//! Calls the command in a folder of its own.

use std::fs;
use std::process::Command;

use serde_json::Value;

/// A folder that holds `astable.ron`.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.call("new astable", 0);
        folder
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_astable"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// The command, after some lines of the shell.
    pub fn shell(&self, lines: &str, arguments: &str) -> Command {
        let mut command = Command::new("sh");
        let script = format!("{lines}; exec \"$0\" {arguments}");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_astable")]).current_dir(self.0.path());
        command
    }

    pub fn result(&self, name: &str) -> astable::ResultFile {
        astable::ResultFile::open(self.0.path().join(name)).unwrap()
    }

    /// Gives what it printed, on standard error if it is expected to fail.
    #[track_caller]
    pub fn call(&self, arguments: &str, code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(code),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(if code == 0 { output.stdout } else { output.stderr }).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.call(&format!("{arguments} --json"), 0)).unwrap()
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}
