//! The real window on a virtual display of its own, driven by keys and the mouse.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::command::Folder;

/// Seen from straight ahead: a red sheet that hangs in the middle, and a sphere to its right.
const SCENE: &str = r#"
camera = { position = [0, 0, 2], target = [0, 0, 0] }
world = { drag = 8 }

[[cloth]]
grid = { particles = [9, 9], size = [0.3, 0.3] }
rotation = [90, 0, 0]
material = "jersey"
color = [1, 0, 0]
pattern = "plain"
pin = [{ edge = "-z" }]

[[collider]]
shape = "sphere"
radius = 0.08
position = [0.5, 0, 0]
"#;
const WIDTH: usize = 800;
const HEIGHT: usize = 500;
/// Only a broken viewer takes this long, however busy the machine.
const PATIENCE: Duration = Duration::from_secs(90);
const MISSING: &str = "the window tests need Xvfb and xdotool, which scripts/test installs";

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

struct Window {
    viewer: Process,
    _server: Process,
    display: String,
    id: String,
    folder: Folder,
}

#[track_caller]
fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Window {
    fn open(backend: &str) -> Self {
        let folder = Folder::new();
        folder.write("hanging.toml", SCENE);
        let mut server = Command::new("Xvfb");
        server.args([
            "-displayfd",
            "1",
            "-noreset",
            "-nolisten",
            "tcp",
            "-screen",
            "0",
            &format!("{WIDTH}x{HEIGHT}x24"),
            "-fbdir",
        ]);
        let mut server =
            Process(server.arg(folder.path("")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect(MISSING));
        let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
        let mut viewer = folder.command(&format!("view hanging.toml --backend {backend}"));
        viewer.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY").env("WINIT_X11_SCALE_FACTOR", "1");
        let mut window =
            Self { viewer: Process(viewer.spawn().unwrap()), _server: server, display, id: String::new(), folder };
        wait_until("the window opened", || {
            assert_eq!(window.viewer.0.try_wait().unwrap(), None);
            window.id = window.xdotool("search --name hanging");
            !window.id.is_empty()
        });
        window
            .xdotool(&format!("windowmove {0} 0 0 windowsize {0} {WIDTH} {HEIGHT} windowfocus --sync {0}", window.id));
        window.wait_for_cloth("is in the middle", |[x, y]| x.abs_diff(400) < 5 && y.abs_diff(250) < 9);
        window
    }

    fn xdotool(&self, line: &str) -> String {
        let output =
            Command::new("xdotool").args(line.split(' ')).env("DISPLAY", &self.display).output().expect(MISSING);
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    #[track_caller]
    fn wait_for_title(&self, ending: &str) {
        wait_until(&format!("the title ended in `{ending}`"), || {
            self.xdotool(&format!("getwindowname {}", self.id)).ends_with(ending)
        });
    }

    /// The server keeps its screen in a file, which ends in blue, green, red and a spare byte for each pixel.
    fn pixels(&self) -> Vec<[u8; 4]> {
        let file = self.folder.read("Xvfb_screen0");
        file[file.len() - 4 * WIDTH * HEIGHT..].as_chunks().0.to_vec()
    }

    fn red_pixels(&self) -> Vec<[usize; 2]> {
        let pixels = self.pixels().into_iter().enumerate();
        let red = pixels.filter(|(_, pixel)| pixel[2] > 90 && pixel[2] / 3 > pixel[1]);
        red.map(|(index, _)| [index % WIDTH, index / WIDTH]).collect()
    }

    /// `is_so` gets the middle of the cloth on the screen.
    #[track_caller]
    fn wait_for_cloth(&self, what: &str, is_so: impl Fn([usize; 2]) -> bool) {
        wait_until(&format!("the cloth {what}"), || {
            let red = self.red_pixels();
            red.len() > 1000 && is_so([0, 1].map(|axis| red.iter().map(|pixel| pixel[axis]).sum::<usize>() / red.len()))
        });
    }

    /// The processor time that the viewer has used, in ticks.
    fn ticks(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/stat", self.viewer.0.id())).unwrap();
        status.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    #[track_caller]
    fn wait_until_idle(&self) {
        wait_until("it slept", || {
            let before = self.ticks();
            std::thread::sleep(Duration::from_millis(500));
            self.ticks() == before
        });
    }

    fn quit(mut self) {
        self.xdotool("key q");
        wait_until("it quit", || self.viewer.0.try_wait().unwrap().is_some());
        assert!(self.viewer.0.wait().unwrap().success());
    }
}

#[test]
fn keys_pause_step_reset_and_choose_scenes() {
    let window = Window::open("cpu");
    window.xdotool("key space key r");
    window.wait_for_title("hanging.toml, paused at frame 0");
    window.xdotool("key n key n");
    window.wait_for_title("paused at frame 2");
    window.wait_until_idle();
    window.xdotool("key Tab key i key i key i key i key n");
    window.wait_for_title("rk4, paused at frame 3");

    window.xdotool(&format!("windowsize {} 1 1", window.id));
    window.xdotool("key 3");
    window.wait_for_title("flag, paused at frame 0");
    window.xdotool(&format!("windowsize {} {WIDTH} {HEIGHT} key 0", window.id));
    window.wait_for_cloth("is back", |[x, _]| x.abs_diff(400) < 5);

    // The first entry of the panel's list of scenes.
    window.xdotool("mousemove 40 27 click 1");
    window.wait_for_title("drape, paused at frame 0");
    window.xdotool("key space");
    window.wait_for_title("drape");
    window.xdotool(&format!("windowmove {} 2000 2000", window.id));
    window.wait_until_idle();
    window.xdotool(&format!("windowmove {} 0 0", window.id));
    window.quit();
}

#[test]
fn the_mouse_drags_cloth_spheres_and_the_camera() {
    let window = Window::open("gpu");
    window.xdotool("key h mousemove 400 300 mousedown 1");
    window.wait_for_title("holding the cloth");
    window.xdotool("mousemove 520 240");
    window.wait_for_cloth("follows the pointer", |[x, _]| x > 415);
    window.xdotool("mouseup 1");
    window.wait_for_cloth("falls back", |[x, _]| x.abs_diff(400) < 5);

    window.xdotool("mousemove 595 250 mousedown 1");
    window.wait_for_title("holding the sphere");
    let above = || window.pixels()[100 * WIDTH + 595];
    let background = above();
    window.xdotool("mousemove 595 100");
    wait_until("the sphere followed the pointer", || above() != background);
    window.xdotool("mouseup 1 key r");

    window.xdotool("key space key r mousemove 400 250 key b key n key n");
    window.wait_for_title("paused at frame 2, balls: 1");
    let is_amber = |pixel: &[u8; 4]| pixel[2] > 150 && pixel[1] > 110 && pixel[0] < pixel[1] - 40;
    wait_until("the ball showed", || window.pixels().into_iter().filter(is_amber).count() > 1000);
    window.xdotool("key --repeat 9 b");
    window.wait_for_title("balls: 8");
    window.xdotool("key r key space");
    window.wait_for_title("hanging.toml");

    window.xdotool("mousemove 100 100 mousedown 2 mousemove 200 150 mouseup 2");
    window.wait_for_cloth("is panned", |[x, y]| x.abs_diff(500) < 5 && y.abs_diff(300) < 9);
    window.xdotool("key c");
    window.wait_for_cloth("is in the middle again", |[x, _]| x.abs_diff(400) < 5);
    let area = window.red_pixels().len();
    window.xdotool("click --repeat 3 4");
    wait_until("the view zoomed in", || window.red_pixels().len() > 2 * area);
    window.xdotool("key c mousedown 3 mousemove 40 150 mouseup 3");
    wait_until("the view turned", || (1..area / 2).contains(&window.red_pixels().len()));
    window.quit();
}
