//! What tokens cost, when their model may have no price.

use crate::exchange::is_loopback;
use crate::{Charge, Client, CostLimit, Target, Usage};

impl Client {
    /// The charge for one request. It is an estimate if the price is not the model's own.
    pub fn charge(&self, target: &Target, usage: Usage, limit: Option<CostLimit>) -> Charge {
        let Target { provider, model } = target;
        let own = self.catalog().cost(provider, model, &usage);
        let estimated = own.is_none()
            && limit.is_some_and(|limit| limit == CostLimit::Flag || !self.is_local(target));
        let cost_usd = estimated.then(|| self.catalog().dearest_cost(provider, &usage)).or(own);
        Charge { target: target.clone(), usage, cost_usd, estimated }
    }

    /// What to tell the user, if the target's tokens are not counted at a price of its own.
    pub(crate) fn price_warning(
        &self,
        target: &Target,
        limit: Option<CostLimit>,
    ) -> Option<String> {
        let price = match self.charge(target, Usage::default(), limit) {
            Charge { estimated: true, .. } => "at the dearest model's, for the cost limit",
            Charge { cost_usd: None, .. } if !self.is_local(target) => "as free",
            _ => return None,
        };
        Some(format!("{target} has no price, so it counts {price}. Give it one in dip.toml"))
    }

    fn is_local(&self, target: &Target) -> bool {
        self.endpoint(target).is_ok_and(|endpoint| is_loopback(&endpoint.base))
    }
}
