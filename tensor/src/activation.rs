//! The names of the activations. References, bounds and devices each evaluate them on their own.

/// The function that a grouped matmul applies to each dequantised sum `z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `z · (1 + erf(z / √2)) / 2`.
    #[default]
    Gelu,
    /// `z · (1 + tanh(√(2/π) · (z + 0.044715 z³))) / 2`, with 0.044715 an exact decimal.
    GeluTanh,
    /// `z / (1 + exp(-1.702 z))`, with 1.702 an exact decimal.
    FastGelu,
    /// `z / (1 + exp(-z))`.
    Silu,
    /// `max(z, 0)`.
    Relu,
    /// `z` itself.
    None,
}

crate::named_choices!(Activation, "activation", {
    Gelu => "gelu",
    GeluTanh => "gelu-tanh",
    FastGelu => "fast-gelu",
    Silu => "silu",
    Relu => "relu",
    None => "none",
});
