//! `kb --help`, with the commands in groups.

use std::fmt::Write;

const GROUPS: [(&str, &str); 5] = [
    (
        "Commands",
        "init add plan import run wait status report review list show log diff accept reject answer unblock doctor",
    ),
    (
        "Steering tasks",
        "comment attach edit link unlink release take cancel reopen land revert schedules",
    ),
    ("Looking closer", "watch graph events profile hosts boards"),
    ("For workers", "complete block inbox"),
    ("Keeping the board", "systemd pause resume drain archive gc backup export"),
];

pub trait Grouped {
    fn with_groups(self) -> Self;
}

impl Grouped for clap::Command {
    fn with_groups(self) -> Self {
        let style = *self.get_styles().get_header();
        let mut page = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
        for (heading, names) in GROUPS {
            _ = write!(page, "\n{style}{heading}:{style:#}\n");
            for command in names.split(' ').filter_map(|name| self.find_subcommand(name)) {
                _ = writeln!(
                    page,
                    "  {:<10} {}",
                    command.get_name(),
                    command.get_about().unwrap_or_default()
                );
            }
        }
        self.help_template(format!("{page}\n{style}Options:{style:#}\n{{options}}{{after-help}}"))
    }
}

#[test]
fn each_command_is_in_one_group() {
    let kb = <crate::Args as clap::CommandFactory>::command();
    let mut all: Vec<_> = kb.get_subcommands().map(clap::Command::get_name).collect();
    let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
    all.sort();
    grouped.sort();
    assert_eq!(grouped, all);
}
