//! Hostile calls of the softmax family, the scan's gradient and the forms of GroupedMatmul.

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof::campaign::{AnyOperator, Campaign, Demand, Inputs, ScanSettings, Settings};
use tileproof::npu::Form;
use tileproof::{Activation, DType, GroupListType, Operand, Tensor, WeightFormat};
use tileproof_audit::operator::{
    GradientSettings, LogSoftmax, LogSumExp, NpuSettings, RowSettings, Softmax, SwigluSettings,
};
use tileproof_tensor::Format;

use super::rounded_tensor;

const FORMATS: [Format; 4] = [Format::F32, Format::BF16, Format::F16, Format::F64];

/// A call, and a number that chooses where a fault is planted.
#[derive(Clone, Debug)]
pub struct CallCase {
    pub call: Inputs,
    pub choice: usize,
}

/// A call of logsumexp, softmax or log-softmax.
#[derive(Clone, Debug)]
pub struct RowCall(pub CallCase);

/// A call of the gradient.
#[derive(Clone, Debug)]
pub struct GradientCall(pub CallCase);

/// A call of some form of GroupedMatmul, or of SwiGLU.
#[derive(Clone, Debug)]
pub struct FormCall(pub CallCase);

/// Draws the values of one tensor. Few distinct values, with few bits each, give exact ties and
/// cancellations.
struct Palette {
    random: fastrand::Rng,
    chosen: Vec<f64>,
    /// How many values in 256 are among those.
    share: u8,
    middle: f64,
    spread: f64,
}

impl Palette {
    fn new(source: &mut Unstructured, format: Format) -> Result<Self> {
        let u = format.unit_roundoff();
        let [huge, tiny] = [format.max_finite(), format.min_normal()];
        let usual = [
            0.0,
            1.0,
            -1.0,
            2.0,
            3.0,
            0.5,
            u,
            3.0 * u,
            -2.0 * u,
            1.0 + 2.0 * u,
            -20.0,
            -104.0,
            -700.0,
            401.0,
        ];
        let rare = [
            -1e4,
            -1e9,
            -huge,
            huge,
            tiny,
            -tiny * u * 2.0,
            f64::NEG_INFINITY,
            f64::INFINITY,
            f64::NAN,
        ];
        let mut chosen = Vec::new();
        for _ in 0..source.int_in_range(1..=4)? {
            chosen.push(*source.choose(&[&usual[..], &usual, &rare].concat())?);
        }
        Ok(Self {
            random: fastrand::Rng::with_seed(source.arbitrary::<u16>()?.into()),
            chosen,
            share: *source.choose(&[255, 128, 16, 0])?,
            middle: *source.choose(&[0.0, 0.0, -3.0, 100.0, -399.0, 3e4])?,
            spread: *source.choose(&[1.0, 8.0, 60.0, 900.0, 1e-3])?,
        })
    }

    fn or(&mut self, otherwise: f64) -> f64 {
        if self.random.u8(..255) < self.share {
            self.chosen[self.random.usize(..self.chosen.len())]
        } else {
            otherwise
        }
    }

    fn tensor(mut self, format: Format, shape: &[usize]) -> Tensor {
        let draw = |_| {
            let ordinary = self.middle + self.spread * (2.0 * self.random.f64() - 1.0);
            self.or(ordinary)
        };
        rounded_tensor(format, shape, (0..shape.iter().product::<usize>()).map(draw))
    }
}

/// Of rank 3, with the lines along the middle.
fn lines(source: &mut Unstructured, longest: usize) -> Result<[usize; 3]> {
    let most = *source.choose(&[4, 4, 12, 70, longest])?;
    let len = source.int_in_range(0..=most)?;
    let others = if len > 100 { 1 } else { 3 };
    // Many short lines side by side take another path.
    let inner =
        if len <= 40 && source.ratio(1, 8)? { 17 } else { source.int_in_range(1..=others)? };
    Ok([source.int_in_range(1..=others)?, len, inner])
}

impl<'a> Arbitrary<'a> for RowCall {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let format = *source.choose(&FORMATS)?;
        let settings = RowSettings::default();
        let operator = *source.choose(&[
            AnyOperator::Softmax(Softmax(settings)),
            AnyOperator::LogSoftmax(LogSoftmax(settings)),
            AnyOperator::LogSumExp(LogSumExp(settings)),
        ])?;
        let shape = lines(source, 1100)?;
        let input = Palette::new(source, format)?.tensor(format, &shape);
        let call = Inputs { operator, tensors: vec![(Operand::Input, input)], dim: 1 };
        Ok(Self(CallCase { call, choice: source.arbitrary::<u16>()?.into() }))
    }
}

impl<'a> Arbitrary<'a> for GradientCall {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let format = *source.choose(&FORMATS)?;
        let (reverse, exclusive) = source.arbitrary()?;
        let scan = ScanSettings { dtype: format.dtype(), reverse, exclusive, finite: false };
        let shape = lines(source, 120)?;
        let mut tensors = Vec::new();
        for role in [Operand::Input, Operand::Grad] {
            tensors.push((role, Palette::new(source, format)?.tensor(format, &shape)));
        }
        let call =
            Inputs { operator: AnyOperator::Gradient(GradientSettings(scan)), tensors, dim: 1 };
        Ok(Self(CallCase { call, choice: source.arbitrary::<u16>()?.into() }))
    }
}

/// Valid settings for a campaign of some form, or of SwiGLU.
fn any_form(source: &mut Unstructured) -> Result<AnyOperator> {
    let group_list_type = *source.choose(&[GroupListType::Cumulative, GroupListType::Counts])?;
    let weight_format = *source.choose(WeightFormat::ALL)?;
    let spare_rows = source.arbitrary()?;
    if source.ratio(1, 5)? {
        let limit = *source.choose(&[0.0, 0.0, 1.0, 7.0])?;
        return Ok(AnyOperator::Swiglu(SwigluSettings {
            group_list_type,
            limit,
            weight_format,
            spare_rows,
        }));
    }
    let form = *source.choose(&Form::ALL[1..])?;
    let mut settings = NpuSettings { form, group_list_type, spare_rows, ..Default::default() };
    match form {
        Form::RawSum | Form::Requantise => settings.weight_format = weight_format,
        Form::Plain | Form::SplitK => {
            settings.out_dtype = Some(source.choose(&FORMATS[..3])?.dtype())
        }
        _ => settings.out_dtype = Some(*source.choose(&[DType::F16, DType::BF16])?),
    }
    if form == Form::FloatBias {
        settings.act = *source.choose(Activation::ALL)?;
    }
    Ok(AnyOperator::Npu(settings))
}

impl<'a> Arbitrary<'a> for FormCall {
    /// A small case of a campaign, with other values in some of its floats.
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let operator = any_form(source)?;
        let seed = source.arbitrary::<u16>()?.into();
        let max_elements = *source.choose(&[200, 200, 700, 5000])?;
        let settings =
            Settings { operator, demand: Demand::default(), seed, random_cases: 30, max_elements };
        let campaign = Campaign::new(settings).unwrap();
        let mut call =
            campaign.inputs(usize::from(source.arbitrary::<u16>()?) % campaign.cases().len());
        for (_, tensor) in &mut call.tensors {
            let Some(format) = tensor.dtype().format() else { continue };
            if source.arbitrary()? {
                let mut palette = Palette::new(source, format)?;
                *tensor = rounded_tensor(
                    format,
                    tensor.shape(),
                    (0..tensor.len()).map(|at| palette.or(tensor.get(at))),
                );
            }
        }
        Ok(Self(CallCase { call, choice: source.arbitrary::<u16>()?.into() }))
    }
}
