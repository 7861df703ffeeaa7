"""From a netlist to its bifurcation diagram to a comparison with its neural analog."""

import astable

astable.bundled("astable").save("multivibrator.ron")
circuit = astable.load("multivibrator.ron")

# One run. The measures are numbers in SI units, and the traces NumPy arrays.
run = circuit.run(set={"rf": "64k"})
print(f"period {run.measures['dominance']['period']:.4f} s, highest output {run.traces['v(a)'].max():.2f} V")

# The feedback resistance, up and back down. The two ways differ where alternation and fusion are both stable.
sweep = circuit.sweep({"rf": "200k..400k:41"}, both_ways=True)
regime = sweep.to_xarray()["dominance.regime"]
print(
    "at 300 kΩ:",
    regime.sel(rf=300e3, direction=1).item(),
    "going up,",
    regime.sel(rf=300e3, direction=-1).item(),
    "going down",
)

# The exact ends of that range.
diagram = circuit.bifurcate({"rf": ("1k", "400k")})
diagram.plot("diagram.svg")
for point in diagram.points:
    print(f"{point['kind']} at {point['value'] / 1e3:.1f} kΩ")

# The same circuit beside two neural populations that inhibit each other.
comparison = astable.compare(circuit, astable.bundled("rivalry"), rescale=True, report="comparison.html")
comparison.plot("comparison.svg")
print(f"the waveforms correlate at {comparison.signals[0]['correlation']:.2f}")
