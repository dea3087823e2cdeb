//! Moore Threads' product names, such as `MTT S80`.

use super::{Name, has_digit};
use crate::{Identity, Vendor};

pub(super) fn read(name: &Name) -> Option<Identity> {
    let product = name.product(|word| word == "mtt", &["gpu"])?;
    let mut identity = Identity::gpu(Vendor::MooreThreads);
    identity.model = product.model().filter(|model| has_digit(model));
    Some(identity)
}
