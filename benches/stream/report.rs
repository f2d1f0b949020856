//! Samples in, a Markdown table of medians and ranges out.

use indexmap::IndexMap;

/// How many times each contender runs.
pub fn rounds() -> usize {
    std::env::var("BENCH_ROUNDS").map_or(5, |rounds| rounds.parse().expect("BENCH_ROUNDS"))
}

pub fn percentile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).clamp(1, sorted.len()) - 1]
}

/// The samples of each contender, by measure.
#[derive(Default)]
pub struct Report(IndexMap<String, IndexMap<String, Vec<f64>>>);

impl Report {
    pub fn add(&mut self, contender: &str, measure: &str, sample: f64) {
        eprintln!("  {contender}: {sample:.2} {measure}");
        self.0.entry(measure.into()).or_default().entry(contender.into()).or_default().push(sample);
    }

    pub fn print(&self) {
        println!("| Measure | Contender | Median | Range | The first's median, over this |\n|---|---|---:|---:|---:|");
        for (measure, contenders) in &self.0 {
            for (contender, samples) in contenders {
                let [least, median, most] = [0.0, 0.5, 1.0].map(|share| percentile(samples, share));
                let (digits, ratio) = (if median < 100.0 { 2 } else { 0 }, percentile(&contenders[0], 0.5) / median);
                println!(
                    "| {measure} | {contender} | {median:.digits$} | {least:.digits$} to {most:.digits$} | {ratio:.2} |"
                );
            }
        }
    }
}
