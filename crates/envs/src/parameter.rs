//! The physical constants that a sweep can vary.

use episcope_core::setting::Form;

use crate::{EnvSpec, Quantity};

#[derive(Clone, Debug)]
pub struct Parameter {
    pub quantity: Quantity,
    /// In force when nothing is varied.
    pub value: f64,
    /// What a sweep covers, unless it is told otherwise.
    pub usual: (f64, f64),
    /// Ends included.
    pub limits: (f64, f64),
}

impl Parameter {
    pub(crate) const fn new(name: &'static str, value: f64, usual: (f64, f64), limits: (f64, f64)) -> Self {
        Self { quantity: Quantity::new(name, ""), value, usual, limits }
    }

    /// Makes it a setting.
    pub(crate) fn read(&mut self, form: &mut Form) {
        let Self { quantity, value, limits, .. } = self;
        *value = form.number(&quantity.key(), &quantity.label(), *value, limits.0..=limits.1);
    }
}

impl EnvSpec {
    /// In the order in which [`crate::Environment::vary`] offers them.
    pub fn parameters(&self) -> Vec<Parameter> {
        let Some(dynamics) = &self.dynamics else { return self.family.parameters().into() };
        let parameter = |(quantity, value): &(Quantity, f64)| {
            let usual = if *value > 0.0 { (value / 2.0, value * 2.0) } else { (0.0, 1.0) };
            let limits = (quantity.least_value().min(usual.0), usual.1.max(1e9));
            Parameter { quantity: quantity.clone(), value: *value, usual, limits }
        };
        dynamics.parameters.iter().map(parameter).collect()
    }
}
