//! `kb edit`.

use crate::context::Context;
use crate::fields::Fields;
use crate::steer::Tasks;
use anyhow::Result;
use kb_board::{Field, Spec, invalid};
use kb_cli::output;
use kb_ops::Change;

#[derive(clap::Args)]
pub struct Edit {
    #[command(flatten)]
    tasks: Tasks,
    /// Empty a field, named as in JSON; may be repeated
    #[arg(long, value_name = "FIELD")]
    unset: Vec<Field>,
    #[command(flatten)]
    fields: Fields,
}

impl Edit {
    pub fn run(self, cx: &Context) -> Result<()> {
        let spec = self.fields.into_spec(cx)?;
        if spec == Spec::default() && self.unset.is_empty() {
            return Err(invalid!("nothing to change; `kb edit --help` lists the fields").into());
        }
        let change = Change::Edit { spec: spec.clone().into(), unset: self.unset };
        let tasks = cx.change(&self.tasks.names()?, change)?;
        cx.doubts_of_edit(&spec, &tasks).iter().for_each(output::say);
        cx.print_tasks(&tasks)
    }
}
