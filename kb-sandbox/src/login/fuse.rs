//! Serving [`Files`] to the kernel. Nothing is cached, so a sandbox sees each change outside at once.

use super::files::Files;
use fuser::*;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

const NOT_CACHED: &Duration = &Duration::ZERO;
/// Each takes one of the wrapper's descriptors.
const MOST_OPEN: usize = 100;

struct View {
    files: Files,
    owner: (u32, u32),
    /// By the real inode, with how often the kernel has been told of it. It is kept open, so that
    /// a reader still has the whole of a file that is replaced meanwhile.
    open: Mutex<HashMap<INodeNo, (File, u64)>>,
}

pub fn serve(files: Files, owner: (u32, u32), device: OwnedFd) -> io::Result<()> {
    let open = HashMap::from([(INodeNo::ROOT, (File::open(files.folder())?, u64::MAX))]);
    let view = View { files, owner, open: Mutex::new(open) };
    let session = Session::from_fd(view, device, SessionACL::All, Config::default())?;
    std::thread::Builder::new().spawn(|| session.run()).map(drop)
}

fn errno(error: io::Error) -> Errno {
    match (error.raw_os_error(), error.kind()) {
        (Some(number), _) => Errno::from_i32(number),
        (_, ErrorKind::NotFound) => Errno::ENOENT,
        (_, ErrorKind::FileTooLarge) => Errno::EFBIG,
        _ => Errno::EACCES,
    }
}

fn in_root(parent: INodeNo) -> io::Result<()> {
    if parent == INodeNo::ROOT { Ok(()) } else { Err(ErrorKind::NotFound.into()) }
}

fn answer(reply: ReplyEmpty, result: io::Result<()>) {
    match result {
        Ok(()) => reply.ok(),
        Err(why) => reply.error(errno(why)),
    }
}

fn answer_entry(reply: ReplyEntry, result: io::Result<FileAttr>) {
    match result {
        Ok(attributes) => reply.entry(NOT_CACHED, &attributes, Generation(0)),
        Err(why) => reply.error(errno(why)),
    }
}

impl View {
    fn open_files(&self) -> MutexGuard<'_, HashMap<INodeNo, (File, u64)>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, node: INodeNo, act: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        act(&self.open_files().get(&node).ok_or(ErrorKind::NotFound)?.0)
    }

    /// Tells the kernel of the file that `open` gives.
    fn admit(
        &self,
        parent: INodeNo,
        open: impl FnOnce() -> io::Result<File>,
    ) -> io::Result<FileAttr> {
        in_root(parent)?;
        let mut all = self.open_files();
        if all.len() >= MOST_OPEN {
            return Err(ErrorKind::QuotaExceeded.into());
        }
        let file = open()?;
        let node = INodeNo(file.metadata()?.ino());
        let attributes = self.attributes(node, &file)?;
        all.entry(node).or_insert((file, 0)).1 += 1;
        Ok(attributes)
    }

    fn attributes(&self, ino: INodeNo, file: &File) -> io::Result<FileAttr> {
        let found = file.metadata()?;
        let size = if found.is_dir() { 0 } else { self.files.read(file)?.len() as u64 };
        let modified = found.modified()?;
        Ok(FileAttr {
            ino,
            size,
            blocks: size.div_ceil(512),
            atime: modified,
            mtime: modified,
            ctime: modified,
            crtime: modified,
            kind: if found.is_dir() { FileType::Directory } else { FileType::RegularFile },
            perm: (found.mode() & 0o777) as u16,
            nlink: 1,
            uid: self.owner.0,
            gid: self.owner.1,
            rdev: 0,
            blksize: 4096,
            flags: 0,
        })
    }
}

impl Filesystem for View {
    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        answer_entry(reply, self.admit(parent, || self.files.open(name)));
    }

    fn forget(&self, _: &Request, node: INodeNo, count: u64) {
        self.open_files().retain(|other, (_, told)| {
            *told = told.saturating_sub(if *other == node { count } else { 0 });
            *told > 0
        });
    }

    fn getattr(&self, _: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        match self.with(node, |file| self.attributes(node, file)) {
            Ok(attributes) => reply.attr(NOT_CACHED, &attributes),
            Err(why) => reply.error(errno(why)),
        }
    }

    /// A new mode is accepted and not applied: all that is made here is for its owner alone.
    fn setattr(
        &self,
        request: &Request,
        node: INodeNo,
        _mode: Option<u32>,
        _user: Option<u32>,
        _group: Option<u32>,
        size: Option<u64>,
        _accessed: Option<TimeOrNow>,
        modified: Option<TimeOrNow>,
        _changed: Option<SystemTime>,
        _: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        _: bool,
        reply: ReplyAttr,
    ) {
        let changed = self.with(node, |file| {
            size.map_or(Ok(()), |size| self.files.write(file, size, &[], true))?;
            // A lock folder's holder shows by its time that it lives.
            match modified {
                Some(TimeOrNow::SpecificTime(time)) => file.set_modified(time),
                Some(TimeOrNow::Now) => file.set_modified(SystemTime::now()),
                None => Ok(()),
            }
        });
        match changed {
            Ok(()) => self.getattr(request, node, None, reply),
            Err(why) => reply.error(errno(why)),
        }
    }

    fn mkdir(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        _: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        answer_entry(reply, self.admit(parent, || self.files.make_folder(name)));
    }

    fn create(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        _: u32,
        _: u32,
        _: i32,
        _: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        match self.admit(parent, || self.files.create(name)) {
            Ok(made) => reply.created(
                NOT_CACHED,
                &made,
                Generation(0),
                FileHandle(0),
                FopenFlags::FOPEN_DIRECT_IO,
            ),
            Err(why) => reply.error(errno(why)),
        }
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        answer(reply, in_root(parent).and_then(|()| self.files.remove_file(name)));
    }

    fn rmdir(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        answer(reply, in_root(parent).and_then(|()| self.files.remove_folder(name)));
    }

    fn rename(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        if !flags.is_empty() {
            return reply.error(Errno::EINVAL);
        }
        let allowed = in_root(parent).and(in_root(new_parent));
        answer(reply, allowed.and_then(|()| self.files.rename(name, new_name)));
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        reply.opened(FileHandle(0), FopenFlags::FOPEN_DIRECT_IO);
    }

    fn read(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        most: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        match self.with(node, |file| self.files.read(file)) {
            Ok(bytes) => {
                let rest = bytes.get(offset as usize..).unwrap_or_default();
                reply.data(&rest[..rest.len().min(most as usize)]);
            }
            Err(why) => reply.error(errno(why)),
        }
    }

    fn write(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        match self.with(node, |file| self.files.write(file, offset, data, false)) {
            Ok(()) => reply.written(data.len() as u32),
            Err(why) => reply.error(errno(why)),
        }
    }

    fn fsync(&self, _: &Request, node: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        answer(reply, self.with(node, File::sync_all));
    }

    fn readdir(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        mut reply: ReplyDirectory,
    ) {
        let names = in_root(node).and_then(|()| self.files.names()).unwrap_or_default();
        for (next, (name, is_folder)) in (1..).zip(names).skip(offset as usize) {
            let kind = if is_folder { FileType::Directory } else { FileType::RegularFile };
            if reply.add(INodeNo(u64::MAX), next, kind, name) {
                break;
            }
        }
        reply.ok();
    }
}
