use super::matrix::Matrix;
use super::network::{Gradients, Loss, Network};
use super::online::{self, Online};
use super::probes::{Decoder, Profile, kind};
use super::tasks::retina::{self, Retina};
use super::tasks::shading::{Surface, turn};
use super::tasks::{Examples, Task};
use super::{Recipe, Trainer};
use crate::model::Model;
use crate::study::Checked;

fn recipe(model: &Model) -> Recipe {
    Checked::new(model, Vec::new()).unwrap_or_else(|error| panic!("{error}")).recipe.unwrap()
}

fn small(layers: &str, rest: &str) -> Recipe {
    let rows: Vec<_> = (0..7)
        .map(|row| (0..6).map(|at| f64::from(row * row + 3 * at).sin() * 0.5 + 0.5).collect::<Vec<_>>())
        .collect();
    let text = format!(
        "Model(train: (task: Examples(rows: {rows:?}, outputs: 2, test: 0), layers: [{layers}], presentations: 7, {rest}))"
    );
    recipe(&Model::from_ron(&text).unwrap_or_else(|error| panic!("{error}")))
}

const SURFACE: Surface = Surface {
    curvatures: [4.0, 16.0],
    sign: 1.0,
    orientation: 30_f64.to_radians(),
    centre: [0.05, -0.02],
    slant: 40_f64.to_radians(),
    tilt: 70_f64.to_radians(),
};

#[test]
fn a_surface_gives_the_values_of_an_independent_program() {
    let mut middle = [0.0];
    SURFACE.shade(1.0, [&[0.0], &[0.0]], &mut middle);
    assert!((middle[0] - 0.9034).abs() < 1e-4);
    let responses = Retina::responses(
        0.1,
        0..1,
        &|_, unit, points, pixels| SURFACE.shade(unit, points, pixels),
        &mut Matrix::default(),
    );
    let cell = |[x, y]: [f64; 2]| {
        retina::centres().position(|centre| (centre[0] - x).hypot(centre[1] - y) < 0.01).unwrap()
    };
    let expected = [
        ([-1.0, 0.0], 0.0833),
        ([0.0, 0.0], 0.1483),
        ([1.0, 0.0], 0.1379),
        ([0.5, 0.866], 0.1074),
        ([1.5, 0.866], 0.1690),
    ];
    for (centre, response) in expected {
        assert!(
            (responses.at(cell(centre), 0) - response).abs() < 2e-3,
            "{centre:?}: {}",
            responses.at(cell(centre), 0)
        );
    }
    assert_eq!(crate::measure::greatest(responses.values(0).map(f64::abs)), cell([1.5, 0.866]));
    let Task::Shading(shading) = recipe(&Model::bundled("shading").unwrap()).task else { panic!() };
    let (mut targets, row) = ([0.0; 24], [0.3653, 0.6412, 0.3653, 0.0676, 0.0041, 0.0676]);
    shading.aim(&SURFACE, &mut targets);
    assert!(
        targets
            .iter()
            .zip([row, [0.0; 6], row, [0.0; 6]].as_flattened())
            .all(|(found, wanted)| (found - wanted).abs() < 1e-4)
    );
}

#[test]
fn exact_targets_decode_to_their_surface() {
    let Task::Shading(shading) = recipe(&Model::bundled("shading_multiscale").unwrap()).task else {
        panic!()
    };
    for surface in (0..50).map(|number| shading.surface(crate::random::Key::new(1), number)) {
        let mut targets = [0.0; 120];
        shading.aim(&surface, &mut targets);
        let found = Decoder::new(&shading).read(&targets);
        assert!(
            found.sign == surface.sign && turn(found.orientation, surface.orientation).to_degrees() < 0.05
        );
        assert!(
            (0..2).all(|which| (found.curvatures[which] / surface.curvatures[which]).log2().abs() < 0.03)
        );
    }
}

/// In double precision, and with none of the product's kernels.
fn loss_of(
    network: &Network,
    loss: Loss,
    examples: &Examples,
    nudge: impl Fn(usize, usize, usize) -> f64,
) -> f64 {
    let of_example = |example| {
        let mut activity: Vec<f64> = examples.inputs.values(example).collect();
        for (number, layer) in network.layers.iter().enumerate() {
            activity.push(1.0);
            let sum = |unit| {
                (0..activity.len())
                    .map(|source| {
                        (layer.weights.at(unit, source) + nudge(number, unit, source)) * activity[source]
                    })
                    .sum()
            };
            let respond =
                |sum: f64| [1.0 / (1.0 + (-sum).exp()), sum.tanh(), sum.max(0.0), sum][layer.unit as usize];
            activity = (0..layer.size()).map(sum).map(respond).collect();
        }
        let term = |(output, target): (&f64, f64)| match loss {
            Loss::Squared => 0.5 * (output - target).powi(2),
            Loss::CrossEntropy => -target * output.ln() - (1.0 - target) * (1.0 - output).ln(),
        };
        activity.iter().zip(examples.targets.values(example)).map(term).sum::<f64>()
    };
    (0..examples.inputs.columns).map(of_example).sum()
}

#[test]
fn gradients_match_finite_differences_in_batches_and_one_by_one() {
    let hidden = r#"(size: 35, unit: "tanh", bias_spread: 1), (size: 5, unit: "rectified", bias: 0.3), (size: 3, unit: "linear")"#;
    for (output, loss) in [("logistic", "squared"), ("logistic", "cross_entropy"), ("linear", "squared")] {
        let recipe = small(
            &format!(r#"{hidden}, (unit: "{output}")"#),
            &format!(r#"rule: Backpropagation(rate: 1), loss: "{loss}""#),
        );
        let ((network, ties), examples) = (recipe.start(), recipe.task.training(recipe.key, 0));
        let mut gradients = Gradients::default();
        gradients.find(&network, recipe.loss, [&examples.inputs, &examples.targets]);
        let taught = |example| {
            let mut taught = network.clone();
            Online::new(&network, ties.clone(), recipe.loss).teach(
                &mut taught,
                &examples,
                &[(example, recipe.step_at(0))],
            );
            taught
        };
        let taught: Vec<Network> = (0..7).map(taught).collect();
        for (layer, gradient) in gradients.of_layers.iter().enumerate() {
            for (unit, source) in
                (0..gradient.rows).flat_map(|unit| (0..gradient.columns).map(move |source| (unit, source)))
            {
                let at = |step: f64| {
                    loss_of(&network, recipe.loss, &examples, |a, b, c| {
                        step * f64::from((a, b, c) == (layer, unit, source))
                    })
                };
                let weight = |network: &Network| network.layers[layer].weights.at(unit, source);
                let (exact, changes) = (
                    (at(-1e-6) - at(1e-6)) / 2e-6,
                    taught.iter().map(|taught| weight(taught) - weight(&network)).sum(),
                );
                assert!(
                    [gradient.at(unit, source), changes].iter().all(|found| (found - exact).abs() < 2e-5),
                    "{layer} {unit} {source}"
                );
            }
        }
    }
}

#[test]
fn a_shared_weight_follows_the_sum_of_its_gradients_and_an_absent_one_stays_zero() {
    let layers = r#"(size: 4, unit: "tanh", connect: Shared(3)), (unit: "linear", connect: Mask([[1, 0, 1, 1], [0, 1, 1, 0]]))"#;
    let recipe = small(layers, "rule: Backpropagation(rate: 1)");
    let ((network, ties), mut examples) = (recipe.start(), recipe.task.training(recipe.key, 0));
    examples.inputs.resize(1);
    let mut taught = network.clone();
    Online::new(&network, ties, recipe.loss).teach(&mut taught, &examples, &[(0, recipe.step_at(0))]);
    for shared in [[(2, 1), (3, 2)], [(0, 4), (1, 4)]] {
        let at = |step: f64| {
            loss_of(&network, Loss::Squared, &examples, |layer, unit, source| {
                step * f64::from(layer == 0 && shared.contains(&(unit, source)))
            })
        };
        for (unit, source) in shared {
            let change = taught.layers[0].weights.at(unit, source)
                - network.layers[0].weights.at(shared[0].0, shared[0].1);
            assert!((change - (at(-1e-6) - at(1e-6)) / 2e-6).abs() < 1e-6);
        }
    }
    let batched = small(layers, "rule: Adam(rate: 0.01, batch: 2)");
    let mut trainer = Trainer::new(&batched);
    assert!(trainer.train(&mut |_| true).is_ok());
    for [first, second] in
        [&taught, &trainer.network].map(|network| [0, 1].map(|layer| &network.layers[layer].weights))
    {
        assert_eq!([first.at(0, 3), first.at(1, 0), second.at(0, 1), second.at(1, 3)], [0.0; 4]);
        assert!(
            first.at(0, 0) == first.at(1, 1) && first.at(0, 0) != first.at(2, 0) && second.at(1, 1) != 0.0
        );
    }
}

#[test]
fn the_smoothed_rule_is_that_of_the_appendix() {
    let recipe = small(
        r#"(unit: "logistic", spread: 1)"#,
        "rule: Smoothed(rate: 2, smoothing: 0.8, margin: 0.2, decay: 0.01)",
    );
    let ((mut network, ties), examples) = (recipe.start(), recipe.task.training(recipe.key, 0));
    let (mut weights, mut changes, mut spared): (Vec<f64>, _, _) =
        (network.layers[0].weights.row(1).collect(), [0.0; 5], 0);
    for example in 0..7 {
        let inputs: Vec<f64> = examples.inputs.values(example).chain([1.0]).collect();
        let output = 1.0
            / (1.0 + (-weights.iter().zip(&inputs).map(|(weight, input)| weight * input).sum::<f64>()).exp());
        let miss = examples.targets.at(1, example) - output;
        spared += usize::from(miss.abs() <= 0.2);
        for at in 0..5 {
            changes[at] = 0.8 * changes[at]
                + 0.2 * f64::from(miss.abs() > 0.2) * miss * output * (1.0 - output) * inputs[at];
            weights[at] = 0.99 * weights[at] + 2.0 * changes[at];
        }
    }
    let steps: Vec<_> = (0..7).map(|example| (example, recipe.step_at(example))).collect();
    let everywhere = online::on_every_type(&network, &examples, &steps);
    Online::new(&network, ties, recipe.loss).teach(&mut network, &examples, &steps);
    assert!(
        (1..7).contains(&spared)
            && network.layers[0]
                .weights
                .row(1)
                .zip(weights)
                .all(|(found, plain)| (found - plain).abs() < 1e-6)
    );
    assert!(everywhere.iter().all(|weights| weights == network.layers[0].weights.numbers()));
}

#[test]
fn a_wide_layer_learns_as_a_narrow_one_does() {
    let taught = |size: usize| {
        let layers = format!(
            r#"(size: {size}, unit: "tanh", spread: 0, bias: 0.5), (unit: "linear", spread: 0, diagonal: 1)"#
        );
        let recipe = small(&layers, "rule: Backpropagation(rate: 0.1, decay: 0.5)");
        let ((mut network, ties), examples) = (recipe.start(), recipe.task.training(recipe.key, 0));
        Online::new(&network, ties, recipe.loss).teach(&mut network, &examples, &[(3, recipe.step_at(0))]);
        network.layers[0].weights.row(1).collect::<Vec<f64>>()
    };
    assert!(taught(200) == taught(3) && taught(3).iter().all(|weight| ![0.0, 0.5].contains(weight)));
}

#[test]
fn the_first_step_of_adam_moves_every_weight_by_the_rate() {
    let recipe = small(r#"(unit: "linear")"#, "rule: Adam(rate: 0.01, batch: 7)");
    let mut trainer = Trainer::new(&recipe);
    let before = trainer.network.layers[0].weights.clone();
    assert!(trainer.train(&mut |_| true).is_ok());
    assert!(
        trainer.network.layers[0]
            .weights
            .row(0)
            .zip(before.row(0))
            .all(|(new, old)| ((new - old).abs() - 0.01).abs() < 1e-6)
    );
}

#[test]
fn fields_are_told_apart() {
    let field = |weight: fn(usize, usize) -> usize| {
        kind(&(0..24).map(|at| weight(at / 6, at % 6) as f64).collect::<Vec<_>>())
    };
    assert_eq!(
        [
            field(|_, column| column),
            field(|row, _| row % 2),
            field(|row, _| row / 2),
            field(|row, _| usize::from(row == 0))
        ],
        [1, 2, 3, 4]
    );
    let off_centre = Profile::new(&[0.0, 0.2, 0.6, -2.0, 1.0, 0.2, 0.0, 0.0], 0.1).unwrap();
    assert!(
        off_centre.is_centre_surround()
            && (off_centre.depth() - 0.4).abs() < 1e-12
            && (off_centre.width() - 1.2).abs() < 1e-12
    );
    assert!(!Profile::new(&[0.0, 0.0, 0.0, 1.0, -0.9, 0.0, 0.0], 0.1).unwrap().is_centre_surround());
    assert!(Profile::new(&[-0.5, 1.0, -0.5, 0.0, 0.0], 0.1).is_none());
}
