"""Every tuning constant of the alarm, beside its reason. Durations are in blocks, usually days."""

# Averaging
FEWEST_BLOCKS = 20  # Fewer cannot show a sensor's noise.
FEWEST_DAYS = 24  # A shorter record is averaged over parts of days.
FEWEST_FAST_READINGS = 500  # What such a record needs before it can rule out a change.
FEWEST_SLOTS = 4  # To a block, before they can show a step more plainly than its mean does.
SPIKE = 4.0  # Deviations of an increment, which has √2 times a reading's.

# What explains the readings
LAGS = (3.0, 15.0, 60.0)  # From a deck's answer to the air to a dam's, or groundwater's to rain.
LAGS_SEEN = 6.0  # Times that a record must span a lag, or the lag would pass for a movement.
LOAD_HISTORY = 1000  # Blocks before the first reading that the lags draw on.
LOAD_COVERAGE = 0.9  # A load that lacks more of the blocks would blind more than it explains.
BENDS = 4  # Of the answer to each load: enough for a joint that opens only at high water.
RESPONSE_BENDS = (0.0, 0.5, 0.75, 0.9)  # Quantiles. Joints open and drains run at the extremes.
RICH_LOADS = 4  # More loads than this repeat each other, so only their main parts are lagged.
SEASON_SEEN = 0.9  # Years. A shorter record cannot tell a season from a slow movement.
MOST_SWINGS = 2.0  # Nothing reversible is much larger than the swing of the readings.

# Noise
MEMORIES = (2.0, 8.0, 40.0, 200.0)  # Steps of about five draw any spectrum from white to smooth.
NOISE_CAP = 1.0  # Of the squared swing: no part of the noise is larger than the readings show.
SPARSE_SPACING = 7.0  # Memories stretch with sparser readings, or all would look white.
LEAST_FREEDOM = 0.05  # Degrees that each variance keeps: a zero would claim what no record shows.
BRISK = (2.0, 5.0)  # Times its usual speed, at which the loads' effect may double the noise's pace.
AFTERMATH = 0.7  # Of that speed, left a row later: a sensor's answer may come late.
FIT_ROUNDS, REFIT_ROUNDS = 10, 5  # Within a few units of the best deviance, which is enough.
SLOW_SHARE = 0.3  # Of the slow noise, kept as fast noise in the stiff view.

# Sensors that explain each other
RELATION_ROWS = 1500  # Increments enough to learn the relations from.
RELATION_LAG = 3  # Over a few blocks weather outweighs noise, so the relations come out whole.
FACTOR = 3.0  # A pattern is shared weather once it has this many times a sensor's own variance.
SLOW_LAG = 12  # Over which the others must also help a sensor,
WORTH_BORROWING = 1.15  # by this factor, or they bring it more wander than they remove.

# Departures that come back
HOLD = 18  # Outlasts a frost. A change is confirmed after it.
EXCURSION = 5.0  # Deviations at the peak; quiet stations reach about four.
EXCURSION_EDGE = 1.5  # Deviations. A shoulder left in would pass for a step.
UNDONE = 0.35  # Of a shape. With less left by a second within the hold, both are a spell's edges.
GROSS = 10.0  # Swings. No frost is this large, so such a change needs no long past.

# The test. Its form and STEP_ODDS were fitted to two thirds of the real stations and wells.
STEP_ODDS = 1.3  # Nature seldom moves a sensor within one block and leaves it there.
LEVEL_ODDS = 1.35  # Nor does its wander often go from one level to another, and stay.
LEVELS_SEEN = (1 / 6, 1 / 3)  # Of the record. A longer ramp leaves too little of the two levels.
LEVELS_LAST = (54.0, 162.0)  # The two together. For some weeks, weather keeps a level too.
GRADUAL = 12.0  # A movement that takes this long could be any part of the swing.
UNSEEN = 0.6  # The abruptness of a step between readings that lie further apart.
LEAST_ROUGHNESS = 0.25  # The share of the local variance that is taken from the whole record.
SET_ASIDE = 3.0  # The z of a row in a departure: beside a frost, more is needed.
ALIKE = 12  # Rows of like loads that show how well the model copes with them.
AGREEMENT = 0.22  # What each further channel that bears a movement out adds to its z.
RIVAL = 3.3  # The z that a shape's like reaches elsewhere in a record by chance.
LEAST_KEPT = 0.25  # Of a height. A second movement may be what undoes the first.
COINCIDENCE = 3.0  # The weight of a drift that a movement cancels, as a well's sawtooth would.
WILD_AGAIN = 0.5  # The chance that two wild readings, which are no spike, are followed by another.
WITNESSES = 4.0  # Beyond this many, agreement comes by chance as well.
FEW_ROWS = 25.0  # In a record this short, pooled channels count twice.
BRIEF = 6.0  # A few weeks show too little weather, so only gross slow movement counts in them.
LIKE_WEATHER = 1.5  # Of the threshold, for a movement in just the pattern that weather makes.
GAIN_WORTH = 0.9  # The most strength that a slow shape gets for each unit of deviance it saves.
KEPT = 0.4  # The share of a jump between slots by which its two sides must stay apart.
MOST_RECUT = 2.0  # Of a step's fitted height. What the slots show beyond it is another shape's.
NARROWNESS = 2.0  # The z² that a ramp must gain for each factor e of its width.
FAINT = 0.27  # Of the threshold. Half of the proposals are fainter, and hardly any of those pass.
HOPELESS = 0.45  # Of the threshold: a proposal this weak does not gain enough from a better shape.
NEAR_MISS = 0.5  # Of the threshold: a shape this strong may be held down by a second one,
UNMASKED = 1.5  # which must then reach this much of the threshold.
DOMINANT = 0.75  # A shape that alone explains this share of the readings' variance is tried too.
OUTLINE = 0.04  # Of the readings' range: how closely straight pieces must follow a gross movement.
BEYOND_PAST = 15.0  # Swings of the past. One quiet well in a hundred leaves it by as much.
MOST_SHAPES = 10  # A channel. It bounds the time; a staircase of more steps becomes a ramp.
REDUNDANT = 3.0  # A shape whose z falls below this, beside later ones, is dropped.

# The calibration: a quiet record of 3 sensors and 3 years exceeds a strength s with a chance of
# about 1 - exp(-(TYPICAL_STRENGTH / s) ** TAIL).
TYPICAL_STRENGTH = 7.1
TAIL = 6.7
LURCHING = (3.5, 4.5)  # Kurtosis of a channel's steps: most stations lie below, most wells above.
USUAL_LURCHERS = 2.5  # What three sensors amount to. More caution would cost a real dam its steps.
CROWDING = 0.5  # The threshold grows with this power of their number, as in groups of real wells.
TREND_ODDS = 2.3  # On its strength: a trend has no onset to search for, and raises no alarm.

# Reporting
PLAUSIBLE = 6.0  # Loss of z² within which another onset is about as likely: a 95% range.
MARGIN = 1.25  # On the detectable step: the noise is fitted again, and swallows part of it.
MINOR = 0.1  # Of a movement. A smaller shape within it only mends its outline.
STOPPED = 0.25  # Of a ramp's rate. Readings that go on faster than this have only turned.
STAIRS = 4  # Movements of one sensor in one direction that make a staircase.
