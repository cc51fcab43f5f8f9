//! A database that is named on the command line is read with the `-wal` file beside it.

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::tree::Disk;
use episcope_core::protocol::Reading;
use episcope_reader::{Datasets, Nothing, Surroundings};
use episcope_testing::reference;

#[test]
fn the_wal_file_is_found_on_disk_and_asked_for_in_a_page() {
    let Some(root) = reference("trackers/trackio") else { return };
    let open = |folder: &str, beyond: &dyn Surroundings| {
        let path = root.join(folder).join("pendulum.db");
        let file =
            InputFile { path: path.display().to_string(), data: Blob::from_path(&path).expect("a file") };
        let logs =
            Datasets::default().open(0, &[file], &Reading::default(), beyond).expect("it opens").1.logs;
        (logs.len(), logs[0].warnings.len())
    };
    assert_eq!(
        [open("open", &Disk), open("closed", &Disk), open("open", &Nothing)],
        [(2, 0), (2, 0), (1, 1)]
    );
}
