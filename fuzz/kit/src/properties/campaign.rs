//! Properties of campaigns against users' kernels.

use std::convert::Infallible;

use arbitrary::{Arbitrary, Result, Unstructured};
use tileproof::campaign::folder::Manifest;
use tileproof::campaign::{
    Answer, AnyOperator, Campaign, Demand, Hunt, Inputs, MatmulSettings, ScanSettings, Settings,
    Trial,
};
use tileproof::{
    Activation, DType, Grade, GroupListType, Operand, ReferenceOptions, Scan, Tensor, Verdict,
    WeightFormat,
};
use tileproof_tensor::{Format, Lines};

use super::kernels::Machine;
use super::rounded_tensor;

/// One small case of a campaign with any settings.
#[derive(Clone, Debug)]
pub struct CampaignCase {
    settings: Settings,
    /// Chooses the case, and the place of a fault.
    choice: usize,
}

impl<'a> Arbitrary<'a> for CampaignCase {
    fn arbitrary(source: &mut Unstructured<'a>) -> Result<Self> {
        let seed = source.arbitrary()?;
        let choice = source.arbitrary::<u32>()? as usize;
        let mut demand = Demand::default();
        let operator = if source.arbitrary()? {
            demand.require = Some(*source.choose(&[Grade::Tree, Grade::Serial])?);
            let dtype = *source.choose(&[DType::F32, DType::F16, DType::BF16, DType::F64])?;
            let (reverse, exclusive, finite) = source.arbitrary()?;
            AnyOperator::Scan(ScanSettings { dtype, reverse, exclusive, finite })
        } else {
            AnyOperator::Matmul(MatmulSettings {
                act: *source.choose(Activation::ALL)?,
                group_list_type: *source.choose(GroupListType::ALL)?,
                weight_format: *source.choose(WeightFormat::ALL)?,
                out_dtype: *source.choose(&[DType::F16, DType::BF16])?,
                pertoken_scale: source.arbitrary()?,
                bias: source.arbitrary()?,
                spare_rows: source.arbitrary()?,
                scale_dtype: *source.choose(&[DType::F32, DType::BF16, DType::I64])?,
            })
        };
        let max_elements = source.int_in_range(64..=3000)?;
        Ok(Self {
            settings: Settings { operator, demand, seed, random_cases: 100, max_elements },
            choice,
        })
    }
}

/// A scan that errs as much as the demanded grade allows, or the exact matmul.
fn sound(settings: &Settings, inputs: &Inputs) -> Tensor {
    let (AnyOperator::Scan(kernel), Some(input)) = (inputs.operator, inputs.tensor(Operand::Input))
    else {
        let mut results = inputs.reference(&ReferenceOptions::default()).unwrap();
        assert_eq!(results.warning, None);
        return results.outputs.remove(0);
    };
    let format = kernel.dtype.format().unwrap();
    let compute = if format == Format::F64 { format } else { Format::F32 };
    let lines = Lines::new(input.shape(), Scan::along(inputs.dim).reverse(kernel.reverse)).unwrap();
    let mut machine = Machine::new(compute, settings.seed);
    let mut output = vec![0.0; input.len()];
    for line in 0..lines.count {
        let values = (0..lines.len).map(|step| input.get(lines.position(line, step)));
        let delay = kernel.exclusive.then_some(f64::NEG_INFINITY);
        let terms: Vec<_> = delay.into_iter().chain(values).take(lines.len).collect();
        assert!(!kernel.finite || terms[delay.iter().len()..].iter().all(|x| x.is_finite()));
        let is_tree = settings.demand.require == Some(Grade::Tree);
        for (step, y) in machine.scan(&terms, is_tree).into_iter().enumerate() {
            output[lines.position(line, step)] = y;
        }
    }
    rounded_tensor(format, input.shape(), output.into_iter())
}

/// Every case is valid, and a sound kernel passes it. A kernel that spoils one position is shrunk to
/// a valid case that is no larger, on which it still fails.
pub fn campaign_is_fair(CampaignCase { settings, choice }: &CampaignCase) {
    let campaign = Campaign::new(*settings).unwrap();
    let case = choice % campaign.cases().len();
    let run = |kernel: &dyn Fn(&Inputs) -> Tensor| {
        let mut kernel = |inputs: &Inputs| Ok::<_, Infallible>(Answer::from(kernel(inputs)));
        let Ok(mut trials) = Hunt::new(&campaign, &mut kernel, None).run(case..case + 1);
        trials.remove(0)
    };
    let trial = run(&|inputs| sound(settings, inputs));
    assert!(
        matches!(trial, Trial::Passed(_) | Trial::Trivial(..)),
        "{}: {trial:?}",
        campaign.describe(case)
    );

    let inputs = campaign.inputs(case);
    let options = settings.demand.options();
    let judged = inputs.audit(&[sound(settings, &inputs)], &options).unwrap().judged as usize;
    let Some(position) = (choice >> 8).checked_rem(judged) else { return };
    let spoiled = |inputs: &Inputs| {
        let output = inputs.reference(&ReferenceOptions::default()).unwrap().outputs.remove(0);
        let values = (0..output.len()).map(|at| match output.get(at) {
            y if at == position && y.is_nan() => 0.0,
            _ if at == position => f64::NAN,
            y => y,
        });
        rounded_tensor(output.dtype().format().unwrap(), output.shape(), values)
    };
    let Trial::Failed(finding) = run(&spoiled) else { panic!("{}", campaign.describe(case)) };
    let again = finding.inputs.audit(&[spoiled(&finding.inputs)], &options).unwrap();
    assert_eq!((again.verdict, again.violations), (Verdict::Fail, 1));
    assert!(again.judged as usize <= judged && (again.judged as usize) < 2 * (position + 1));
}

/// Any bytes are refused in one line, or give a manifest that is stored and read back unchanged.
pub fn manifests_are_read_or_refused(bytes: &[u8]) {
    match Manifest::parse(bytes) {
        Err(cause) => assert!(!cause.contains('\n'), "{cause}"),
        Ok(manifest) => {
            let stored = manifest.to_json();
            assert_eq!(Manifest::parse(stored.as_bytes()).unwrap().to_json(), stored);
        }
    }
}
