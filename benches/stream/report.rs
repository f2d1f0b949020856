//! Samples in, a Markdown table of medians out.

use std::collections::BTreeMap;

pub fn percentile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).clamp(1, sorted.len()) - 1]
}

#[derive(Default)]
pub struct Report {
    measures: Vec<&'static str>,
    contenders: Vec<String>,
    samples: BTreeMap<(&'static str, String), Vec<f64>>,
}

impl Report {
    pub fn add(&mut self, contender: &str, measure: &'static str, sample: f64) {
        eprintln!("  {contender}: {sample:.2} {measure}");
        if !self.measures.contains(&measure) {
            self.measures.push(measure);
        }
        if !self.contenders.iter().any(|known| known == contender) {
            self.contenders.push(contender.to_owned());
        }
        self.samples.entry((measure, contender.to_owned())).or_default().push(sample);
    }

    /// Each later contender's column also gives the first one's median as a multiple of its own.
    pub fn print(&self) {
        println!("| Median | {} |\n|---|{}", self.contenders.join(" | "), "---:|".repeat(self.contenders.len()));
        for &measure in &self.measures {
            let median =
                |contender: &String| self.samples.get(&(measure, contender.clone())).map(|it| percentile(it, 0.5));
            let cell = |(index, contender)| {
                let Some(own) = median(contender) else { return String::new() };
                let ratio =
                    median(&self.contenders[0]).filter(|_| index > 0).map(|first| format!(" ({:.2}×)", first / own));
                format!("{own:.*}{}", if own < 100.0 { 2 } else { 0 }, ratio.unwrap_or_default())
            };
            println!(
                "| {measure} | {} |",
                self.contenders.iter().enumerate().map(cell).collect::<Vec<_>>().join(" | ")
            );
        }
    }
}
