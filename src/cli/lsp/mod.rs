//! `specgen lsp`: the protocol's loop and its life cycle.

mod document;
mod uri;
mod workspace;

use std::collections::HashMap;

use clap::Args;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notes, Notification as _};
use lsp_types::request::{self as asks, Request as _};
use lsp_types::{
    CompletionOptions, Diagnostic, HoverProviderCapability, OneOf, PublishDiagnosticsParams,
    ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions, Uri,
};

use crate::{Failure, Outcome};
use document::Document;
use uri::Spellings;
use workspace::Workspace;

/// Serve an editor over the Language Server Protocol, on standard input and output
#[derive(Args)]
pub struct Lsp {
    /// Some editors pass this. There is no other way to connect
    #[arg(long, hide = true)]
    stdio: bool,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Phase {
    #[default]
    Starting,
    Serving,
    ShutDown,
}

#[derive(Default)]
struct Server {
    phase: Phase,
    workspace: Workspace,
    spellings: Spellings,
    /// The mistakes that the editor shows, by URI.
    published: HashMap<String, Vec<Diagnostic>>,
}

fn broken(error: impl std::fmt::Display) -> Failure {
    Failure::Message(format!("the connection to the editor failed: {error}"))
}

impl Lsp {
    pub fn run(self) -> Outcome {
        let (mut input, mut output) = (std::io::stdin().lock(), std::io::stdout().lock());
        let mut server = Server::default();
        while let Some(message) = Message::read(&mut input).map_err(broken)? {
            let answers = match message {
                Message::Notification(note) if note.method == notes::Exit::METHOD => {
                    return Ok(server.phase == Phase::ShutDown);
                }
                Message::Notification(note) if server.phase == Phase::Serving => server.hear(note),
                Message::Request(request) => vec![server.respond(request).into()],
                _ => Vec::new(),
            };
            answers.iter().try_for_each(|answer| answer.write(&mut output)).map_err(broken)?;
        }
        Ok(true)
    }
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..TextDocumentSyncOptions::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        completion_provider: Some(CompletionOptions::default()),
        ..ServerCapabilities::default()
    }
}

impl Server {
    /// Gives the mistakes of the document that has changed, and of the others whose mistakes change with it.
    fn hear(&mut self, mut note: Notification) -> Vec<Message> {
        self.spellings.make_strict(&mut note.params);
        let rereads = [notes::DidSaveTextDocument::METHOD, notes::DidChangeWatchedFiles::METHOD]
            .contains(&note.method.as_str());
        let changed = self.apply(note);
        if changed.is_none() && !rereads {
            return Vec::new();
        }
        let others = self.workspace.0.keys().filter(|uri| Some(*uri) != changed.as_ref());
        let mut answers = Vec::new();
        for uri in changed.iter().chain(others) {
            let document = self.workspace.0.get(uri);
            let diagnostics = document.map(|own| self.workspace.mistakes(own)).unwrap_or_default();
            let shown = self.published.insert(uri.to_string(), diagnostics.clone());
            if Some(uri) == changed.as_ref() || shown.as_ref() != Some(&diagnostics) {
                let params =
                    PublishDiagnosticsParams { uri: uri.clone(), diagnostics, version: None };
                let mut note =
                    Notification::new(notes::PublishDiagnostics::METHOD.to_owned(), params);
                self.spellings.restore(&mut note.params);
                answers.push(note.into());
            }
        }
        answers
    }

    /// Gives the document that `note` opens, changes or closes.
    fn apply(&mut self, note: Notification) -> Option<Uri> {
        fn read<N: notes::Notification>(note: Notification) -> Option<N::Params> {
            note.extract(N::METHOD).ok()
        }
        let (uri, text) = match note.method.as_str() {
            notes::DidOpenTextDocument::METHOD => {
                let opened = read::<notes::DidOpenTextDocument>(note)?.text_document;
                (opened.uri, Some(opened.text))
            }
            notes::DidChangeTextDocument::METHOD => {
                let mut change = read::<notes::DidChangeTextDocument>(note)?;
                (change.text_document.uri, Some(change.content_changes.pop()?.text))
            }
            notes::DidCloseTextDocument::METHOD => {
                (read::<notes::DidCloseTextDocument>(note)?.text_document.uri, None)
            }
            _ => return None,
        };
        self.workspace.0.remove(&uri);
        self.workspace.0.extend(text.map(|text| (uri.clone(), Document::new(uri.clone(), &text))));
        Some(uri)
    }

    fn respond(&mut self, mut request: Request) -> Response {
        let id = request.id.clone();
        let refuse =
            |code: ErrorCode, why: &str| Response::new_err(id.clone(), code as i32, why.into());
        match (self.phase, request.method.as_str()) {
            (Phase::Starting, asks::Initialize::METHOD) => {
                self.phase = Phase::Serving;
                Response::new_ok(id, serde_json::json!({"capabilities": capabilities()}))
            }
            (Phase::Starting, _) => refuse(ErrorCode::ServerNotInitialized, "initialize it first"),
            (Phase::ShutDown, _) => refuse(ErrorCode::InvalidRequest, "it has been shut down"),
            (Phase::Serving, asks::Initialize::METHOD) => {
                refuse(ErrorCode::InvalidRequest, "it is initialized already")
            }
            (Phase::Serving, asks::Shutdown::METHOD) => {
                self.phase = Phase::ShutDown;
                Response::new_ok(id, ())
            }
            (Phase::Serving, _) => {
                self.spellings.make_strict(&mut request.params);
                let mut response = self.answer(request);
                response
                    .response_result
                    .iter_mut()
                    .for_each(|result| self.spellings.restore(result));
                response
            }
        }
    }

    fn answer(&self, request: Request) -> Response {
        fn with<R: asks::Request>(
            request: Request,
            work: impl FnOnce(R::Params) -> Result<R::Result, String>,
        ) -> Response {
            match serde_json::from_value(request.params).map(work) {
                Ok(Ok(result)) => Response::new_ok(request.id, result),
                Ok(Err(why)) => Response::new_err(request.id, ErrorCode::RequestFailed as i32, why),
                Err(error) => Response::new_err(
                    request.id,
                    ErrorCode::InvalidParams as i32,
                    error.to_string(),
                ),
            }
        }
        let workspace = &self.workspace;
        let at = |place: &lsp_types::TextDocumentPositionParams| {
            workspace.document(&place.text_document.uri).map(|document| (document, place.position))
        };
        match request.method.as_str() {
            asks::GotoDefinition::METHOD => with::<asks::GotoDefinition>(request, |params| {
                let (document, position) = at(&params.text_document_position_params)?;
                Ok(Some(workspace.locations(document, position, |defines| defines).into()))
            }),
            asks::References::METHOD => with::<asks::References>(request, |params| {
                let (document, position) = at(&params.text_document_position)?;
                let wanted = |defines: bool| !defines || params.context.include_declaration;
                Ok(Some(workspace.locations(document, position, wanted)))
            }),
            asks::Rename::METHOD => with::<asks::Rename>(request, |params| {
                let (document, position) = at(&params.text_document_position)?;
                workspace.rename(document, position, &params.new_name).map(Some)
            }),
            asks::HoverRequest::METHOD => with::<asks::HoverRequest>(request, |params| {
                let (document, position) = at(&params.text_document_position_params)?;
                Ok(document.hover(&workspace.outline(document), position))
            }),
            asks::Completion::METHOD => with::<asks::Completion>(request, |params| {
                let (document, position) = at(&params.text_document_position)?;
                Ok(Some(document.completions(&workspace.outline(document), position).into()))
            }),
            asks::Formatting::METHOD => with::<asks::Formatting>(request, |params| {
                workspace.document(&params.text_document.uri).map(Document::formatting)
            }),
            other => Response::new_err(
                request.id,
                ErrorCode::MethodNotFound as i32,
                format!("no method {other}"),
            ),
        }
    }
}
