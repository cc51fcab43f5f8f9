    // The sweeps of `episcope_policy::network::Implicit`. When they stall they start again, damped.
    {
        $Z = $GUESS;
        var total = 0.0;
        for (var i = 0u; i < $BLOCKS; i++) { total += dot(abs($DRIVE[i]), vec4f(1.0)); }
        var is_open = is_finite(total) && total < $LARGEST;
        var to_beat = 3e38;
        var damping = 1.0;
        for (var count = 0u; count < $MOST_SWEEPS && is_open; count++) {
            var change = vec4f(0.0);
            var size = vec4f(0.0);
            for (var i = 0u; i < $BLOCKS; i++) {
                var sum = $DRIVE[i];
                $PRODUCT
                let step = $ACTIVATION(sum) - $Z[i];
                $Z[i] += damping * step;
                change += abs(step);
                size += abs(sum);
            }
            let moved = dot(change, vec4f(1.0));
            is_open = !(is_finite(moved) && moved < dot(size, vec4f(1.0)) * $TOLERANCE + $SMALLEST);
            if (is_open && count % $PATIENCE == 0u) {
                let has_stalled = !(is_finite(moved) && moved < to_beat);
                to_beat = select(moved * $SHRINKAGE, 3e38, has_stalled);
                if (has_stalled) {
                    damping *= 0.5;
                    $Z = array<vec4f, $BLOCKS>();
                }
            }
        }
        unsolved = unsolved || is_open;
    }
