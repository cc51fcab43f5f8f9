//! The adapter, and the few ways in which it is used.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use episcope_core::protocol::GpuInfo;
use futures::channel::oneshot;
use web_time::Instant;

use crate::GpuError;

type Pipelines = Vec<(String, wgpu::ComputePipeline)>;

#[derive(Clone)]
pub struct Gpu {
    pub info: GpuInfo,
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    /// How long a read-back takes when there is no work before it.
    pub(crate) wait_seconds: f64,
    /// The first error or loss, after which the device is not trusted.
    failure: Arc<OnceLock<String>>,
    /// The latest, by source. Weights and parameters are data, so changing them finds a pipeline here.
    pipelines: Arc<Mutex<Pipelines>>,
}

impl Gpu {
    /// The best adapter, which may be a software one.
    pub async fn find() -> Option<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = instance.request_adapter(&options).await.ok()?;
        let (device, queue) = adapter.request_device(&wgpu::DeviceDescriptor::default()).await.ok()?;

        let failure = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (failure.clone(), failure.clone());
        device.set_device_lost_callback(move |_, _| drop(on_loss.set("the GPU device was lost".to_owned())));
        device.on_uncaptured_error(Arc::new(move |error| {
            drop(on_error.set(format!("the GPU reported: {error}")))
        }));

        let details = adapter.get_info();
        #[cfg(target_arch = "wasm32")]
        let details = wgpu::AdapterInfo { name: name_in_browser(&device, details.name), ..details };
        let name = details.name;
        let lowered = name.to_lowercase();
        let software = details.device_type == wgpu::DeviceType::Cpu
            || ["swiftshader", "llvmpipe"].iter().any(|mark| lowered.contains(mark));
        let info = GpuInfo { name, software };
        let gpu = Self { info, device, queue, wait_seconds: 0.0, failure, pipelines: Arc::default() };
        // A device that fails already is still an adapter, and its first work reports the failure.
        Some(Self { wait_seconds: gpu.time_read_back().await.unwrap_or(0.0), ..gpu })
    }

    async fn time_read_back(&self) -> Result<f64, GpuError> {
        let buffer = self.buffer(wgpu::BufferUsages::STORAGE, &[0]);
        // A browser that answers on a timer is at the start of a period after the first.
        self.read(&buffer).await?;
        let started = Instant::now();
        self.read(&buffer).await?;
        Ok(started.elapsed().as_secs_f64())
    }

    fn pipelines(&self) -> MutexGuard<'_, Pipelines> {
        self.pipelines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn pipeline(&self, source: String) -> Result<wgpu::ComputePipeline, GpuError> {
        const MOST_KEPT: usize = 8;
        if let Some((_, pipeline)) = self.pipelines().iter().find(|(other, _)| *other == source) {
            return Ok(pipeline.clone());
        }
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let text = wgpu::ShaderSource::Wgsl(source.as_str().into());
        let module =
            self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source: text });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        if let Some(error) = scope.pop().await {
            return Err(GpuError::Device(format!("the GPU refused the shader: {error}")));
        }
        let mut pipelines = self.pipelines();
        pipelines.insert(0, (source, pipeline.clone()));
        pipelines.truncate(MOST_KEPT);
        Ok(pipeline)
    }

    pub(crate) fn check(&self) -> Result<(), GpuError> {
        self.failure.get().map_or(Ok(()), |message| Err(GpuError::Device(message.clone())))
    }

    pub(crate) fn buffer(&self, usage: wgpu::BufferUsages, words: &[u32]) -> wgpu::Buffer {
        let usage = usage | wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::COPY_SRC;
        let buffer = self.blank_buffer(usage, (words.len() as u64 * 4).max(16));
        self.write(&buffer, words);
        buffer
    }

    fn blank_buffer(&self, usage: wgpu::BufferUsages, size: u64) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    pub(crate) fn write(&self, buffer: &wgpu::Buffer, words: &[u32]) {
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(words));
    }

    /// Waits for all work submitted so far.
    pub(crate) async fn read(&self, buffer: &wgpu::Buffer) -> Result<Vec<u32>, GpuError> {
        let staging =
            self.blank_buffer(wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST, buffer.size());
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, buffer.size());
        self.queue.submit([encoder.finish()]);

        let (sender, mapped) = oneshot::channel();
        staging.map_async(wgpu::MapMode::Read, .., |outcome| drop(sender.send(outcome)));
        let lost = || GpuError::Device("the GPU device was lost".into());
        // A browser cannot be made to wait, and polls by itself.
        #[cfg(not(target_arch = "wasm32"))]
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(|_| lost())?;
        let is_mapped = matches!(mapped.await, Ok(Ok(())));
        self.check()?;
        let view = is_mapped.then(|| staging.get_mapped_range(..).ok()).flatten().ok_or_else(lost)?;
        let words = view.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
        drop(view);
        staging.destroy();
        Ok(words)
    }
}

/// Browsers mostly leave the description empty, and wgpu passes nothing else on.
#[cfg(target_arch = "wasm32")]
fn name_in_browser(device: &wgpu::Device, description: String) -> String {
    let field = |name: &str| {
        let info = js_sys::Reflect::get(device.as_webgpu()?, &"adapterInfo".into()).ok()?;
        js_sys::Reflect::get(&info, &name.into()).ok()?.as_string()
    };
    let parts = [field("vendor"), field("architecture"), Some(description)];
    let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { "WebGPU adapter".into() } else { parts.join(" ") }
}
