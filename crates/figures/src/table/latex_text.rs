//! Any text as input that pdflatex takes without a package.

/// What prints one character, and at least its width in ems of Computer Modern.
pub(super) struct Letter {
    pub tex: String,
    pub width: f64,
}

/// Each character is followed by what prints it in a formula.
const MATHS: &str = "α\\alpha β\\beta γ\\gamma δ\\delta ε\\varepsilon ϵ\\epsilon ζ\\zeta η\\eta θ\\theta ϑ\\vartheta \
    ι\\iota κ\\kappa λ\\lambda μ\\mu µ\\mu ν\\nu ξ\\xi οo π\\pi ρ\\rho σ\\sigma ς\\varsigma τ\\tau υ\\upsilon φ\\varphi \
    ϕ\\phi χ\\chi ψ\\psi ω\\omega Γ\\Gamma Δ\\Delta ∆\\Delta Θ\\Theta Λ\\Lambda Ξ\\Xi Π\\Pi Σ\\Sigma Υ\\Upsilon Φ\\Phi \
    Ψ\\Psi Ω\\Omega Α\\mathrm{A} Β\\mathrm{B} Ε\\mathrm{E} Ζ\\mathrm{Z} Η\\mathrm{H} Ι\\mathrm{I} Κ\\mathrm{K} \
    Μ\\mathrm{M} Ν\\mathrm{N} Ο\\mathrm{O} Ρ\\mathrm{P} Τ\\mathrm{T} Χ\\mathrm{X} ±\\pm ×\\times ÷\\div ·\\cdot −- \
    ≤\\leq ≥\\geq ≠\\neq ≈\\approx ∼\\sim ∞\\infty →\\rightarrow ←\\leftarrow ↑\\uparrow ↓\\downarrow ∈\\in ∇\\nabla \
    ∂\\partial √\\surd ℓ\\ell †\\dagger ‡\\ddagger •\\bullet ★\\star °^\\circ ′' ⁰^0 ¹^1 ²^2 ³^3 ⁴^4 ⁵^5 ⁶^6 ⁷^7 ⁸^8 \
    ⁹^9 ⁻^- ⁺^+ ₀_0 ₁_1 ₂_2 ₃_3 ₄_4 ₅_5 ₆_6 ₇_7 ₈_8 ₉_9";

/// The letters and signs beyond ASCII that LaTeX can build in its default font encoding.
const BUILT: &str = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĀāĂăĆćČčĎďĒēĖėĚěĞğĪīİıĹĺĽľŁłŃńŇňŌōŐőŒœ\
    ŔŕŘřŚśŞşŠšŢţŤťŪūŮůŰűŸŹźŻżŽžȘșȚț¡¿–—‘’“”…";

/// A character that pdflatex cannot print is named by its code point.
pub(super) fn letter(letter: char) -> Letter {
    let maths = || MATHS.split(' ').find_map(|entry| entry.strip_prefix(letter));
    let (tex, width) = match letter {
        _ if letter.is_control() || letter.is_whitespace() => (" ".into(), 0.34),
        '#' | '%' | '&' => (format!("\\{letter}"), 0.84),
        '$' | '_' | '{' | '}' => (format!("\\{letter}"), 0.52),
        '\\' => ("\\textbackslash{}".into(), 0.52),
        '~' => ("\\textasciitilde{}".into(), 0.52),
        '^' => ("\\textasciicircum{}".into(), 0.52),
        '<' => ("\\textless{}".into(), 0.8),
        '>' => ("\\textgreater{}".into(), 0.8),
        '|' => ("\\textbar{}".into(), 0.3),
        '"' => ("\\texttt{\\char34}".into(), 0.53),
        '`' => ("\\`{}".into(), 0.52),
        // After a row's end, these would be read as its options.
        '[' | ']' | '*' => (format!("{{{letter}}}"), 0.5),
        'i' | 'l' | 'j' | 'f' | '.' | ',' | '\'' | '-' => (letter.into(), 0.34),
        't' | 'r' | 's' | 'I' | '(' | ')' | ':' | ';' | '!' => (letter.into(), 0.4),
        '0'..='9' | 'a' | 'c' | 'e' | 'g' | 'o' | 'z' | '/' | '?' => (letter.into(), 0.5),
        'm' | 'w' => (letter.into(), 0.84),
        'M' | 'W' => (letter.into(), 1.03),
        'a'..='z' => (letter.into(), 0.56),
        _ if letter.is_ascii() => (letter.into(), 0.79),
        '…' => (letter.into(), 1.35),
        _ if BUILT.contains(letter) => (letter.into(), 1.02),
        _ => match maths() {
            Some(command) => (format!("${command}$"), 1.02),
            None => {
                let code = format!("U+{:04X}", u32::from(letter));
                (format!("{{[{code}]}}"), 0.6 + 0.79 * code.len() as f64)
            }
        },
    };
    Letter { tex, width }
}
