use tileproof_tensor::InputError;

use super::{Kernel, Task, bad_setting};

pub(super) fn kernel(_task: &Task) -> Result<Kernel, InputError> {
    Err(bad_setting("not built"))
}
