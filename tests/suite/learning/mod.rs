mod hosting;
mod papers;
mod tables;
