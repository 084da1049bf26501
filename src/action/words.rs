//! The words that name actions, in common applications and the main languages.

use std::sync::LazyLock;

use foldhash::HashMap;

/// Phrases are listed without their spaces, as they are in many URLs.
const ALWAYS: &str = "\
    logout logoff signout signoff logmeout signmeout userlogout dologout customerlogout endsession \
    abmelden ausloggen abmeldung deconnexion déconnexion sedeconnecter sedéconnecter deconnecter déconnecter \
    cerrarsesion cerrarsesión desconectar desconectarse terminarsessao terminarsessão encerrarsessão \
    disconnetti uitloggen afmelden wyloguj wylogujsię wylogujsie loggaut loggut logud kirjauduulos odhlasit odhlásit \
    odhlásitse kijelentkezes kijelentkezés cikisyap çıkışyap oturumukapat deconectare выйти вийти đăngxuất dangxuat \
    ログアウト サインアウト 退出登录 登出 注销 로그아웃 تسجيلالخروج התנתק αποσύνδεση \
    addtocart addtobasket addtobag addtotrolley addcart cartadd basketadd add2cart add2basket buynow \
    addtowishlist addtocompare removefromcart removeitem emptycart clearcart \
    indenwarenkorb zumwarenkorbhinzufügen ajouteraupanier añadiralcarrito anadiralcarrito agregaralcarrito \
    aggiungialcarrello adicionaraocarrinho inwinkelwagen toevoegenaanwinkelwagen dodajdokoszyka dokoszyka sepeteekle \
    вкорзину добавитьвкорзину カートに入れる カートに追加 加入购物车 加入購物車 장바구니담기 \
    unsubscribe unsub abbestellen austragen desabonner désabonner sedésabonner sedesabonner desinscription désinscription \
    sedésinscrire darsedebaja cancelarsuscripción disiscriviti descadastrar uitschrijven wypiszsię отписаться \
    配信停止 退订 取消订阅 구독취소";

const VERBS: &str = "\
    delete del remove destroy erase trash untrash purge edit revert rollback undo undelete unwatch unfollow unlike \
    unstar unblock unban unlock unprotect unpublish unapprove upvote downvote deactivate revoke rename markread \
    markasread markallread markpatrolled patrol \
    löschen loeschen entfernen bearbeiten zurücksetzen rückgängig beobachten supprimer effacer modifier éditer editer \
    eliminar borrar editar revertir deshacer vigilar elimina cancella rimuovi modifica excluir apagar remover \
    verwijderen verwijder bewerken bewerk usuń usun edytuj cofnij obserwuj radera redigera smazat upravit sil düzenle \
    удалить править редактировать отменить следить видалити 削除 編集 删除 刪除 编辑 編輯 삭제 편집 حذف تعديل \
    salir sair esci выход 退出";

/// These also name sections and products, so they count only where they are applied to something.
const WEAK_VERBS: &str = "\
    watch follow like star vote flag block ban lock protect move publish approve reject accept decline cancel close \
    reopen resolve restore reset clear subscribe enable disable activate toggle hide mark spam new create add update \
    save submit duplicate clone join leave install uninstall disconnect dismiss draft suivre annuler seguir volgen";

const OBJECTS: &str = "\
    a all as the this my your me do to from it now permanently confirm read unread source section selected \
    account user profile post page note item entry record row comment message file folder image photo attachment \
    topic thread article product order task issue event link tag category group member session address revision \
    changes history quick seite beitrag konto kommentar diese le la ce cette compte el este esta cuenta página";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Word {
    #[default]
    Other,
    Object,
    WeakVerb,
    Verb,
    Always,
}

static WORDS: LazyLock<HashMap<&str, Word>> = LazyLock::new(|| {
    let lists = [
        (OBJECTS, Word::Object),
        (WEAK_VERBS, Word::WeakVerb),
        (VERBS, Word::Verb),
        (ALWAYS, Word::Always),
    ];
    let words = |(list, kind): (&'static str, _)| list.split(' ').map(move |word| (word, kind));
    lists.into_iter().flat_map(words).collect()
});

/// No action has a longer name.
const MOST_WORDS: usize = 4;
const MOST_BYTES: usize = 64;

/// A few words, as in `Delete this note`, `delete_note` or `deleteNote`.
#[derive(Default)]
pub(super) struct Phrase {
    /// In lower case, with nothing between the words.
    pub joined: String,
    /// Its action, if it has no word but actions and what they are applied to.
    pub exact: Word,
    /// Its action, if it starts or ends with one.
    pub loose: Word,
}

impl Phrase {
    pub fn of(text: &str) -> Self {
        let mut joined = String::with_capacity(text.len().min(MOST_BYTES));
        let (mut starts, mut words, mut last) = ([0; MOST_WORDS + 2], 0, ' ');
        for c in text.chars() {
            if c.is_alphanumeric() {
                if !last.is_alphanumeric() || last.is_lowercase() && c.is_uppercase() {
                    (starts[words], words) = (joined.len(), words + 1);
                }
                if c.is_ascii() {
                    joined.push(c.to_ascii_lowercase())
                } else {
                    joined.extend(c.to_lowercase())
                }
            }
            if words > MOST_WORDS || joined.len() > MOST_BYTES {
                return Self::default();
            }
            last = c;
        }
        starts[words] = joined.len();
        // The best reading of the words up to each start, as runs that the lists have.
        let mut best = [Word::Other; MOST_WORDS + 1];
        let mut loose = Word::Other;
        for (from, to) in (1..=words).flat_map(|to| (0..to).map(move |from| (from, to))) {
            if from > 0 && to < words && best[from] == Word::Other {
                continue;
            }
            let word = kind(&joined[starts[from]..starts[to]]);
            if word != Word::Other && (from == 0 || best[from] != Word::Other) {
                best[to] = best[to].max(word.max(best[from]));
            }
            if from == 0 || to == words {
                loose = loose.max(word);
            }
        }
        Self {
            exact: best[words],
            loose,
            joined,
        }
    }

    /// Its action, if it is that and its object in one word, as `deletecomment` is.
    pub fn glued(&self) -> Word {
        let halves = self
            .joined
            .char_indices()
            .map(|(at, _)| self.joined.split_at(at));
        let both = halves.map(|(first, second)| (kind(first), kind(second)));
        let known = both.filter(|&(first, second)| first.min(second) != Word::Other);
        known
            .map(|(first, second)| first.max(second))
            .max()
            .unwrap_or_default()
    }
}

fn kind(word: &str) -> Word {
    WORDS.get(word).copied().unwrap_or_default()
}
