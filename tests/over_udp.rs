//! A server and two clients, as three programs, over loopback.
#![cfg(feature = "net")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

fn build(example: &str) -> Command {
    let arguments =
        ["build", "--workspace", "--all-features", "--message-format=json", "--example", example];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut command = messages
        .find_map(|message| message.ok()?["executable"].as_str().map(Command::new))
        .unwrap();
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// Leaves nothing running after a failure.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Running {
    fn lines(&mut self) -> impl Iterator<Item = String> + use<> {
        BufReader::new(self.0.stdout.take().unwrap()).lines().map(Result::unwrap)
    }
}

#[test]
fn two_clients_see_each_others_steps() {
    let (mut server, clients) = (build("tag_server"), [(); 2].map(|()| build("tag_client")));
    let mut server = Running(server.spawn().unwrap());
    let mut from_server = server.lines();
    let clients =
        clients.map(|mut client| Running(client.arg(from_server.next().unwrap()).spawn().unwrap()));
    for mut client in clients {
        let lines: Vec<_> = client.lines().collect();
        assert_eq!(
            lines.iter().filter(|line| line.ends_with("is at [10, 0, 0]")).count(),
            2,
            "{lines:?}"
        );
        assert!(lines[2].ends_with("well run"), "{lines:?}");
    }
    assert_eq!(from_server.collect::<Vec<_>>(), ["well run", "well run"]);
    assert!(server.0.wait().unwrap().success());
}
