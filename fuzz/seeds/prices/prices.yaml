date: 2026-01-15
h100_sxm: 2.49
l4: {price: 0.44, source: list}
