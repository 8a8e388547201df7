"""What the report calls each of the curves' parameters."""

_NAMES = {
    "wrong_quality": "Quality of a wrong answer",
    "best_quality": "Quality of the best answer",
    "accuracy_bend": "Curvature of accuracy's effect",
    "filler_loss": "Loss to filler",
    "brevity_loss": "Loss to brevity",
    "delivery_floor": "Share kept under the worst delivery",
    "half_tokens_per_s": "Speed that halves responsiveness, tokens/s",
    "speed_steepness": "Steepness of speed's effect",
    "wait_weight": "Weight of the first wait",
    "stall_count_weight": "Weight of each stall",
    "stall_time_weight": "Weight of time stalled",
    "late_stall_ratio": "Late stalls against early ones",
    "boundary_relief": "Relief for a pause at a clause end",
    "no_indicator_extra": "Extra cost of having no indicator",
    "choppy_weight": "Weight of choppy text",
    "extravert_pauses": "Extraverts' dislike of pauses",
    "steady_types": "Introverted and judging types' taste for a steady pace",
    "dense_types": "Introverted and judging types' taste for density",
    "impatience": "Effect of impatience",
    "creative_hurry": "Extra weight of speed in creative tasks",
    "knowledge_grace": "Relief for a wait before a knowledge answer",
    "slow_text_weight": "Weight of text under reading speed",
    "long_wait_weight": "Weight of a very long wait",
}


def parameter_name(field: str) -> str:
    return _NAMES.get(field) or field.replace("_", " ").capitalize()
