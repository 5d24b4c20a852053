//! The panel, and what students and tinkerers do with it.

use muslin::Scene;

use super::{HEIGHT, SCENE, WIDTH, Window, wait_until};

impl Window {
    /// How many pixels of a part of the screen are as dark as the panel.
    fn dark_pixels(&self, [left, top, right, bottom]: [usize; 4]) -> usize {
        let pixels = self.pixels();
        let part = (top..bottom).flat_map(|row| &pixels[row * WIDTH..][left..right]);
        part.filter(|pixel| pixel[..3].iter().all(|value| (1..70).contains(value))).count()
    }

    fn save(&self, name: &str) -> Scene {
        self.xdotool("key s");
        wait_until("the scene was saved", || self.folder.path(name).exists());
        Scene::open(self.folder.path(name)).unwrap()
    }
}

#[test]
fn the_panel_leaves_the_cloth_in_sight_and_its_lists_close() {
    let window = Window::open("cpu");
    window.xdotool("key space key h");
    window.wait_for_cloth("is beside the panel", |[x, y]| x.abs_diff(550) < 5 && y.abs_diff(204) < 9);
    window.xdotool("mousemove 60 16");
    window.wait_until_idle();
    let list = || window.pixels()[100 * WIDTH..200 * WIDTH].to_vec();
    let closed = list();
    window.xdotool("click 1");
    wait_until("the list opened", || list() != closed);
    window.xdotool("key Escape");
    wait_until("the list closed", || list() == closed);

    window.xdotool(&format!("windowsize {} 480 360", window.id));
    window.wait_for_cloth("is beside the smaller panel", |[x, y]| x.abs_diff(345) < 5 && y.abs_diff(148) < 9);
    window.xdotool(&format!("windowsize {} {WIDTH} {HEIGHT}", window.id));
    wait_until("the panel filled the new height", || window.dark_pixels([0, 400, 300, HEIGHT]) > 20_000);
    window.xdotool("click 1");
    wait_until("the list opened", || list() != closed);
    window.xdotool("mousemove 60 43 click 1");
    wait_until("the first scene opened", || window.xdotool(&format!("getwindowname {}", window.id)).contains("drape"));
    window.quit();
}

#[test]
fn a_sphere_stops_at_the_floor_and_keeps_its_place() {
    let window = Window::open("cpu");
    let floor = "[[collider]]\nshape = 'plane'\nposition = [0, -0.3, 0]\n";
    let ground = || window.pixels()[490 * WIDTH + 20];
    let sky = ground();
    window.folder.write("hanging.toml", &format!("{SCENE}{floor}"));
    wait_until("the floor showed", || ground() != sky);
    let below = || window.pixels()[335 * WIDTH + 595];
    let empty = below();
    window.xdotool("mousemove 595 250 mousedown 1");
    window.wait_for_title("holding the sphere");
    window.xdotool("mousemove 595 495");
    wait_until("the sphere came down", || below() != empty);
    wait_until("it stopped", || {
        let before = window.pixels()[300 * WIDTH..][..100 * WIDTH].to_vec();
        std::thread::sleep(std::time::Duration::from_millis(700));
        window.pixels()[300 * WIDTH..][..100 * WIDTH]
            .iter()
            .zip(before)
            .skip(595)
            .step_by(WIDTH)
            .all(|(now, then)| *now == then)
    });
    window.xdotool("mouseup 1 key g key r key a");
    let saved = window.save("hanging-1.toml");
    assert!((saved.colliders[0].position.y + 0.22).abs() < 0.002, "{}", saved.colliders[0].position);
    assert_eq!(saved.colliders[2].name.as_deref(), Some("sphere 1"));
    window.xdotool("key Delete key Delete key Delete");
    assert_eq!(window.save("hanging-2.toml").colliders.len(), 1);
    window.quit();
}

#[test]
fn two_integrators_run_side_by_side_and_a_blow_up_pauses_in_sight() {
    let window = Window::open("cpu");
    window.xdotool("key j");
    window.wait_for_title("beside verlet");
    wait_until("each had its half", || {
        let red = window.red_pixels();
        [200, 600].iter().all(|&middle| red.iter().filter(|[x, _]| x.abs_diff(middle) < 60).count() > 1000)
    });
    window.xdotool("key --repeat 12 minus");
    wait_until("it blew up and paused", || {
        let title = window.xdotool(&format!("getwindowname {}", window.id));
        title.contains("blown up") && title.contains("paused")
    });
    window.wait_until_idle();
    assert!(window.red_pixels().len() > 1000);
    window.quit();
}
