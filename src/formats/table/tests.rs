use super::*;
use crate::model::schema::Measured;

const SPIKES: &[RowColumn] = &[
    RowColumn::new("neuron", Measured::In(Unit::ONE)).also(&["id", "nodeid"]),
    RowColumn::new("time", Measured::In(Unit::SECOND)).also(&["t"]),
    RowColumn::new("weight", Measured::Any).or(7.0),
];

fn numbers(text: &str, columns: &[RowColumn]) -> Vec<f64> {
    parse(text, columns, None).unwrap_or_else(|problem| panic!("{text:?}: {problem:?}")).numbers
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    for text in [
        "0,0.0051\n12,1.5",
        "neuron,time\r\n0,0.0051\r\n\r\n,\r\n12,1.5\r\n",
        "neuron,time\r0,0.0051\r12,1.5\r",
        "Spikes of 3 May;;\n\nTime (ms);Node ID;\n5,1;0;\n1500;12;\n",
        "Rate,1000\nt [ms], ID\n5.1, 0\n1.5e3, 12",
        "neuron\ttime_ms\n0\t5,1\n12\t1500",
        "  neuron   time [ms]\n  0   5.1 # the first\n# a gap\n 12   1500\n",
        "# time (ms), neuron\n5.1 0\n1500 12\n",
        "# made by hand\n0 0,0051\n12 1,5\n",
        ",neuron,time\n0,0,0.0051\n1,12,1.5\n",
        ",0,1\n0,0,0.0051\n1,12,1.5\n",
        "\"neuron\",\"time\"\n\"0\",\"0,0051\"\n\"12\",\"1,5\"\n",
        "# TIME (MS), NEURON\n# -----\n5.1,0\n1500,12",
        "# time stamps\n0,0.0051\n12,1.5",
        "0, 5.1 ms\n12, 1.5 s",
        "note,neuron,time,weight\nfirst,0,0.0051,7\nlast,12,1.5,7\n",
    ] {
        assert_eq!(numbers(text, SPIKES), [0.0, 0.0051, 7.0, 12.0, 1.5, 7.0], "{text:?}");
    }
}

#[test]
fn a_matrix_has_any_width_and_loses_its_labels() {
    for text in [
        "0 1 -2\n3 4 5",
        ",0,1,2\n0,0,1,-2\n1,3,4,5",
        "Weights\n,a,b,c\nx,0,1,−2\ny,3,4,5",
        "a;b;c\n0;1;-2\n3;4;5",
    ] {
        let rows = parse(text, &[], None).unwrap();
        assert_eq!((rows.width, rows.numbers), (3, vec![0.0, 1.0, -2.0, 3.0, 4.0, 5.0]), "{text:?}");
    }
}

#[test]
fn a_level_may_be_headed_by_any_name_and_only_a_whole_unit_scales_it() {
    let columns = [SPIKES[1], RowColumn::new("value", Measured::Level)];
    for (heading, value) in [("v(n)", 2.0), ("input_p", 2.0), ("V(mV)", 2e-3), ("drive in uV", 2e-6)] {
        assert_eq!(numbers(&format!("{heading},time\n2,1"), &columns), [1.0, value], "{heading}");
    }
}

#[test]
fn whatever_is_in_doubt_is_refused_with_its_line() {
    for (text, line, words) in [
        ("", 1, "no rows"),
        ("O,1\n2,3", 1, "`O` is not a number"),
        ("0,1\n\n#N/A,2\n3,4", 3, "not a number"),
        ("0,1\n2,3,4\n", 2, "has 3 values"),
        ("0,1\n2\n3,4", 2, "has 1 value"),
        ("0,1\n2,\n", 2, "`time` has no value"),
        ("0,1\n2,inf\n", 2, "finite"),
        ("0,1\n2,(3)\n", 2, "not a number"),
        ("0,1\nTotal,1\n", 2, "`Total`"),
        ("0,\"1\n2,3\n4,5", 1, "not closed"),
        ("0\t1,500\n1\t2,250", 1, "thousands"),
        ("0;1,5\n1;1.500", 2, "one decimal mark"),
        ("nan,nan\n0,1", 1, "`neuron` has no value"),
        ("note,id,t,weight\na,0,1,2\nnote,id,t,weight\nb,0,1,2", 3, "not a number"),
        ("neuron,time,WEIGHT [MV]\n0,1,2", 1, "milli or mega"),
        ("neuron,time,weight [M V]\n0,1,2", 1, "is unknown"),
        ("a,b\n0,1", 1, "no heading stands for `neuron`"),
        ("neuron,time,wieght\n0,1,2", 1, "`wieght` is unknown"),
        ("neuron,time,time\n0,1,2", 1, "more than one"),
        ("neuron,time [mV]\n0,1", 1, "must be in s"),
        ("neuron,time (ticks)\n0,1", 1, "unit in the heading"),
    ] {
        let problem = parse(text, SPIKES, None).expect_err(text);
        assert!(problem.0 == line && problem.1.contains(words), "{text:?}: {problem:?}");
    }
}
