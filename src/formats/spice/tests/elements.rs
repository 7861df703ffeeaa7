use super::*;

#[test]
fn passives_fold_their_models_and_parasitics() {
    let ohms = |cards: &str, value| (format!("i1 0 a 1\n{cards}"), value);
    expect_voltage([
        ohms("R1 A GND 6 m=2", 3.0),
        ohms("r1 a 0 r = 2 * 3 scale=2", 12.0),
        ohms("r1 a 0 5 tc=0.01,0.001\n.temp 37", 6.0),
        ohms("r1 a 0 5 rm dtemp=10\n.model rm r(r=9 tc1=0.01)", 5.5),
        ohms("r1 a 0 5 rm temp=60\n.model rm r(tc1=0.01 tnom=50)", 5.5),
        ohms("r1 a 0 rm\n.model rm r(r=9)", 9.0),
        ohms("r1 a 0 rm 5\n.model rm res(r=2 dev=5%)", 10.0),
        ohms("r1 a 0 rm l=20u w=5u\n.model rm r(rsh=10 narrow=1u short=2u)", 160.0 / 3.0),
        ohms("r1 a 0 {2+v(b)+time}\nv1 b 0 1", 3.0),
        ohms("l1 a 0 1m Rser=6 Rpar=3 Cpar=1p Ipk=2", 2.0),
        ohms("v1 a 0 1 rser=2", 3.0),
    ]);
    expect_ron(
        "",
        &[
            ("c1 a 0 cm l=20u w=5u\n.model cm c(cj=1e4 narrow=1u short=2u cjsw=0.01)", "value: '1.16 uF'"),
            ("c1 a 0 1u tc1=0.01 temp=37", "value: '1.1 uF'"),
            (
                "c1 a 0 1u V=16 Irms=1 Rser=2 Lser=0 mfg=\"A B\"",
                "'rser_c1': Resistor(between: ('c1_rser', '0'), value: '2 Ohm')",
            ),
            ("l1 a 0 1m ic=2\n.tran 1 2 uic", "initial: '2 A'"),
            ("l1 a 0 1m ic=2\n.tran 1 2", "value: '1 mH')"),
            (
                "l1 a 0 1\nl2 b 0 1\nl3 c 0 1\nk1 l1 l2 l3 0.9",
                "'k1_l2_l3': Coupling(inductors: ('l2', 'l3'), value: 0.9)",
            ),
            ("r1 Net-(R1-Pad1) /out 1\nb1 $N_001 0 v=v(Net-(R1-Pad1))", "('net-(r1-pad1)', '/out')"),
        ],
    );
    assert!(notes("c1 a 0 1u ic=1\n.tran 1 2").contains("unless `.tran` says `uic`: `c1`"));
}

#[test]
fn controlled_sources_in_every_form() {
    let driven =
        |cards: &str, value| (format!("vx x 0 2\nvy y 0 3\nvz z 0 5\nrx x 0 1\nra a 0 1\n{cards}"), value);
    expect_voltage([
        driven("e1 a 0 y x 4", 4.0),
        driven("e1 a 0 (y,x) {2*2}", 4.0),
        driven("g1 a 0 x 0 3 m=2", -12.0),
        driven("f1 0 a vx 3", -6.0),
        driven("h1 a 0 vx 3", -6.0),
        driven("e1 a 0 poly(1) x 0 1 0 2 -1", 1.0),
        driven("e1 a 0 POLY(2) (x,0) (y,0) 0 0 0 1 10 100 0 1000", 4.0 + 60.0 + 900.0 + 12000.0),
        driven("e1 a 0 poly(3) x 0 y 0 z 0 0 0 0 0 0 0 1 0 10", 10.0 + 150.0),
        driven("f1 0 a poly(2) vx vx 1 1 2", -5.0),
        driven("e1 a 0 value = { v(x) * v(y, x) }", 2.0),
        driven("g1 0 a value {i(vx)}", -2.0),
        driven("e1 a 0 vol='v(y)'", 3.0),
        driven("g1 0 a cur='v(y)' m=2", 6.0),
        driven("e1 a 0 table {v(x)} = (0,0) (4,10)", 5.0),
        driven("e1 a 0 z 0 table=(0 0 4 10)", 10.0),
        driven("b1 0 a I = v(x) >= 2 ? 7 : 8", 7.0),
        driven("vv value 0 4\ne1 a 0 value 0 2", 8.0),
    ]);
}

#[test]
fn waves_take_their_defaults_from_the_transient() {
    expect_ron(
        ".tran 1u 10m",
        &[
            ("v1 a 0", "wave: Dc('0 V'))"),
            ("i1 a b DC=2 AC", "Current(from: 'a', to: 'b', wave: Dc('2 A'), ac: '1 A')"),
            ("v1 a 0 ac 2 90 dc 1 sin(0 1)", "frequency: '100 Hz'), dc: '1 V', ac: '2 V', ac_phase_deg: 90"),
            ("v1 a 0 pulse(0 5)", "Pulse(low: '0 V', high: '5 V', rise: '1 us'))"),
            ("v1 a 0 pulse 0 5 0 0 0 1m", "rise: '1 us', fall: '1 us', width: '1 ms'))"),
            ("v1 a 0 pulse(0 5 1m 2n 3n 0 2m 4)", "width: '2 ms', period: '2 ms', count: 4)"),
            (".param tr=0\nv1 a 0 pulse(0 5 0 {tr})", "rise: 'if(tr > 0, tr, 1e-6)'"),
            ("v1 a 0 SINE(1 2 3 4 5 6)", "frequency: '3 Hz', delay: '4 s', damping: '5 Hz', phase_deg: 6"),
            ("v1 a 0 exp(0 1)", "delay: '1 us', rise_tau: '1 us', fall_delay: '2 us', fall_tau: '1 us'"),
            ("v1 a 0 sffm(0 1 0 2)", "carrier: '100 Hz', index: 2, frequency: '100 Hz'"),
            ("v1 a 0 pwl(0 0 1m 1 2m 0) r=0 td=1u", "('2 ms', '0 V')], repeat_from: '0 s', delay: '1 us'"),
        ],
    );
    assert!(notes("v1 a 0 pulse(0 1 0 1 1 0 2)").contains("zero width"));
}

#[test]
fn devices_and_their_cards() {
    expect_ron(
        ".model d d\n.model n npn\n.model m nmos",
        &[
            ("d1 a b d 2 off m=3 temp=-40", "part: 'd', area: 2, temperature: '-40 °C', copies: 3"),
            (
                "q1 c b e s n area=2 dtemp=5",
                "substrate: 's', part: 'n', area: 2, temperature: 'temperature + 5'",
            ),
            ("q1 c b e [s] n", "substrate: 's'"),
            ("q1 c b e n 2 ic=0.7,5", "emitter: 'e', part: 'n', area: 2"),
            ("m1 d g s b m w=4 ad=3\n.options scale=1u defl=2u", "w: '4 um', l: '2 um', ad: '3p'"),
            ("m1 d g s b x l=1u\n.model x pmos(w=3u l=2u)", "w: '3 um', l: '1 um'"),
            (
                "m1 d g s b x\n.model x nmos level=1 vt0=1 u0=600 nsub=1e15 nss=1e10",
                "uo: 0.06, nsub: 1e21, nss: '100T'",
            ),
            (
                "q1 c b e x\n.model x pnp(va=9 ik=1 c2=100 is=1f ccs=1p tref=25)",
                "vaf: '9 V', ikf: '1 A', ise: '100 fA', cjs: '1 pF', tnom: '25 °C'",
            ),
            ("q1 c b e x\n.model x ako:y npn(bf=7)\n.model y npn(bf=5 br=3)", "Npn(bf: 7, br: 3)"),
            ("d1 a b x\n.model x d(cj0=1p bv=5 tbv1=1m jsw=0)", "cjo: '1 pF', tcv: '-5m'"),
            ("s1 a b a 0 x on\n.model x sw(vt=1 ron=2)", "control: 'v(a)', part: 'x', closed: true"),
            ("v1 a 0 1\nw1 a b v1 x\n.model x csw(it=1 ih=0.5)", "Switch(threshold: 1, hysteresis: 0.5)"),
        ],
    );
}

#[test]
fn cards_in_the_spellings_of_vendors_load() {
    let notes = notes(
        "d1 a 0 1N4148\nd2 a 0 D1N750\nq1 a b 0 0 2N3904\nq2 a b 0 Q2N3906\nq3 a b 0 BC547B\nj1 a b 0 J2N3819
        .model 1N4148 D(Is=2.52n Rs=.568 N=1.752 Cjo=4p M=.4 tt=20n Iave=200m Vpk=75 mfg=OnSemi type=silicon)
        .model D1N750 D(Is=880.5E-18 Rs=.25 Ikf=0 N=1 Xti=3 Eg=1.11 Cjo=175p M=.5516 Vj=.75 Fc=.5 Isr=1.859n Nr=2
        + Bv=4.7 Ibv=20.245m Nbv=1.6989 Ibvl=1.9556m Nbvl=14.976 Tbv1=-21.277u)
        .model 2N3904 NPN(IS=1E-14 VAF=100 Bf=300 IKF=0.4 XTB=1.5 BR=4 CJC=4E-12 CJE=8E-12 RB=20 RC=0.1 RE=0.1
        + TR=250E-9 TF=350E-12 ITF=1 VTF=2 XTF=3 Vceo=40 Icrating=200m mfg=Philips)
        .model Q2N3906 PNP(Is=1.41f Xti=3 Eg=1.11 Vaf=18.7 Bf=180.7 Ne=1.5 Ise=0 Ikf=80m Xtb=1.5 Br=4.977 Nc=2 Isc=0
        + Ikr=0 Rc=2.5 Cjc=9.728p Mjc=.5776 Vjc=.75 Fc=.5 Tr=33.42n Tf=179.3p Itf=.4 Vtf=4 Xtf=6 Rb=10)
        .MODEL BC547B NPN (IS=2.39E-14 NF=1.008 RB=1 IRB=1.00E-06 RBM=1 PTF=0 XCJC=0.6193 TR=1.00E-32 CJS=0
        + VJS=0.75 MJS=0.333 FC=0.9579 KF=0 AF=1 )
        .model J2N3819 NJF(Beta=1.304m Betatce=-.5 Rd=1 Rs=1 Lambda=2.25m Vto=-3 Vtotc=-2.5m Is=33.57f Isr=322.4f
        + N=1 Nr=2 Xti=3 Alpha=311.7u Vk=243.6 Cgd=1.6p M=.3622 Pb=1 Fc=.5 Cgs=2.414p Kf=9.882E-18 Af=1)",
    );
    assert_eq!(notes, "model parameters of small effect were ignored: `ibvl`, `nbvl`");
}

#[test]
fn subcircuits_scope_as_in_ngspice() {
    let ohms = |cards: &str, value| (format!("i1 0 a 1\n{cards}"), value);
    expect_voltage([
        ohms("x1 a s params: p = 1 + 2\n.subckt s n PARAMS: p=1\n.param q={2*p}\nr1 n 0 {q}\n.ends s", 6.0),
        ohms("x1 (a) s m=2\n.subckt s (n)\nr1 n 0 1\n.ends", 0.5),
        ohms("x1 a s m=2\n.subckt s n m=1\nr1 n 0 {m}\n.ends", 2.0),
        ohms(".global a\nx1 s\n.subckt s\nr1 a 0 4\n.ends", 4.0),
        ohms("x1 a s\n.subckt s n\nr1 n 0 1\n.ends\n.subckt s n\nr1 n 0 2\n.ends", 1.0),
        // `outer`'s own `load` is not the one that `user` sees.
        ohms(
            "x1 a outer\n.subckt load n\nr1 n 0 2\n.ends\n.subckt user n\nx1 n load\n.ends
            .subckt outer n\n.subckt load n\nr1 n 0 6\n.ends\nx1 n user\nx2 n load\n.ends",
            1.5,
        ),
    ]);
}

#[test]
fn what_is_not_used_is_neither_kept_nor_checked() {
    let library = ".model big nmos(level=49)\n.model v vdmos(\n.subckt line a b\nt1 a 0 b 0\n.param =\n.if (1)\n.ends\n.func f(";
    assert_eq!(ron(&format!("r1 a 0 1\n{library}")), ron("r1 a 0 1"));
}

#[test]
fn what_cannot_be_honoured_is_refused_at_its_place() {
    expect_mistake(
        "",
        &[
            ("t1 a 0 b 0 z0=50", "t1: `t1`: transmission lines are not supported"),
            ("1k a b", "1k: this line is neither"),
            ("r1 a", "a: a node is missing after this"),
            ("r1 a b", "b: a value is missing"),
            ("r1 a b 1 ac=2", "ac: the parameter `ac` is not supported"),
            ("d1 a b dd\n.model d1 d", "dd: unknown model `dd`"),
            ("d1 a b n\n.model n npn", "n: the model `n` is of type `npn`, but this element needs `d`"),
            ("d1 a b d\nd2 a b d\n.model d d(Vfwd=1)", "Vfwd: the parameter `vfwd` is not supported"),
            ("q1 c b e n\n.model n npn(rco=2 gamma=1n)", "rco: the parameter `rco` is not supported"),
            ("q1 c b e n ic=1,2\n.model n npn\n.tran 1 2 uic", "ic: `ic=` is not supported"),
            ("q1 c b e n\n.model n npn(bf=-1)", "-1: `bf` must be above zero"),
            ("q1 c b e n\n.model n ako:n npn", "n: models derive from each other"),
            ("m1 d g s b m\n.model m nmos(level=3 theta=1)", "3: level 3 is not supported"),
            ("m1 d g s m\n.model m vdmos(rg=1)", "vdmos: models of type `vdmos` are not supported"),
            ("m1 d g s m w=1u\n.model m nmos", "m: a node is missing"),
            ("x1 a b amp", "amp: unknown subcircuit"),
            ("x1 a s\n.subckt s n\nx1 n s\n.ends", "s: the subcircuit `s` contains itself"),
            (".subckt s n", "s: the subcircuit `s` has no `.ends`"),
            (".ends", ".ends: this closes no"),
            ("v1 a 0 pulse(1)", "pulse: `pulse` takes from 2 to 8"),
            ("v1 a 0 pwl(0 0 1)", "1: `pwl` takes pairs"),
            ("v1 a 0 trnoise(1 1)", "trnoise: `trnoise` is not supported"),
            ("v1 a 0 1 2", "2: unexpected"),
            ("v1 a 0 v=5", "v: the parameter `v` is not supported"),
            ("v1 a 0 pwl(0 0 1 1 +2 0)", "+2: LTspice counts"),
            ("v1 a 0 pulse(0 1)\n.tran 1 9\n.tran 2 9", "pulse: this wave takes a default"),
            ("e1 a 0 laplace {v(a)} = {1/s}", "laplace: `laplace` sources"),
            ("e1 a 0 poly(1) a 0 3", "3: simulators disagree"),
            ("b1 a 0 5", "5: expected `v=` or `i=`"),
        ],
    );
    assert_eq!(mistakes("r1 a\nt1 a b\n.foo\nd1 a 0 d\n.model d d(aa=1 bb=2)").len(), 5);
}
